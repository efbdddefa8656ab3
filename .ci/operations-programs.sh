# Installs the programs that the operations use. Source it after common.sh.
apt_install bubblewrap chromium chromium-driver python3 redis-server scrot tk xdotool xvfb

if ! command -v mailpit >/dev/null; then
  mailpit="$cache/conda/mailpit"
  [[ -x "$mailpit/bin/mailpit" ]] || micromamba create -qy -p "$mailpit" -c conda-forge 'mailpit=1.30'
  export PATH="$PATH:$mailpit/bin"
fi
