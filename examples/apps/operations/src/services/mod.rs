//! The reference services that the examples work on. They listen on loopback, keep their data in
//! the example's folder, and stop when dropped.

mod program;
mod shop;

use std::fs;
use std::process::Command;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

pub use program::{Port, Program};
pub use shop::Server;

use crate::{Example, Folder};

/// Where the services are. Those that the example does not need stay empty.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Addresses {
    pub shop: String,
    pub inbox: String,
    pub smtp_port: u16,
    pub webdriver: String,
    pub display: String,
}

#[derive(Debug)]
pub struct Services {
    pub addresses: Addresses,
    programs: Vec<Program>,
    _shop: Server,
}

impl Services {
    pub async fn start(example: Example, folder: &Folder) -> anyhow::Result<Self> {
        check_programs(example)?;
        let shop = shop::start(folder).await.context("cannot start the shop")?;
        let addresses = Addresses { shop: shop.url(), ..Addresses::default() };
        let mut services = Self { addresses, programs: Vec::new(), _shop: shop };
        match example {
            Example::Files => write_draft(folder)?,
            Example::Browser => services.start_webdriver(folder).await?,
            Example::Desktop => services.start_desktop(folder).await?,
            Example::Mail => services.start_mail(folder).await?,
            _ => {}
        }
        Ok(services)
    }

    async fn start_webdriver(&mut self, folder: &Folder) -> anyhow::Result<()> {
        let port = Port::reserve()?;
        let mut driver = Program::start(Command::new("chromedriver").arg(format!("--port={}", port.number)), folder)?;
        driver.wait_for_port(&port).await?;
        self.programs.push(driver);
        self.addresses.webdriver = format!("http://127.0.0.1:{}", port.number);
        Ok(())
    }

    async fn start_desktop(&mut self, folder: &Folder) -> anyhow::Result<()> {
        // Xvfb picks a free display and prints its number. Without `-r`, a key that a busy machine is
        // slow to release would repeat.
        let arguments = "-displayfd 1 -nolisten tcp -noreset -r -screen 0 480x320x24".split(' ');
        let mut screen = Program::start(Command::new("Xvfb").args(arguments), folder)?;
        let number = screen.wait_for_line(|line| line.parse::<u32>().ok()).await?;
        self.addresses.display = format!(":{number}");

        let script = folder.services().join("notes.tcl");
        fs::write(&script, include_str!("notes.tcl"))?;
        let mut notes = Command::new("wish");
        notes.arg(script).arg(folder.saved_note()).env("DISPLAY", &self.addresses.display);
        let mut notes = Program::start(&mut notes, folder)?;
        notes.wait_for_line(|line| (line == "ready").then_some(())).await?;
        self.programs.extend([notes, screen]);
        Ok(())
    }

    async fn start_mail(&mut self, folder: &Folder) -> anyhow::Result<()> {
        let (smtp, http) = (Port::reserve()?, Port::reserve()?);
        let mut mailpit = Command::new("mailpit");
        mailpit.args([format!("--smtp=127.0.0.1:{}", smtp.number), format!("--listen=127.0.0.1:{}", http.number)]);
        mailpit.args(["--disable-version-check", "--smtp-disable-rdns", "--database"]);
        let mut mailpit = Program::start(mailpit.arg(folder.services().join("mail.db")), folder)?;
        mailpit.wait_for_port(&smtp).await?;
        mailpit.wait_for_port(&http).await?;
        self.programs.push(mailpit);
        self.addresses.smtp_port = smtp.number;
        self.addresses.inbox = format!("http://127.0.0.1:{}/api/v1", http.number);
        Ok(())
    }
}

fn write_draft(folder: &Folder) -> std::io::Result<()> {
    let draft = folder.workspace().join("draft.txt");
    if draft.symlink_metadata().is_ok() { Ok(()) } else { fs::write(draft, "Order A-1042 leaves on Friday.\n") }
}

/// Names every program that the example needs and cannot find.
pub fn check_programs(example: Example) -> anyhow::Result<()> {
    let needed: &[_] = match example {
        Example::Code => &[
            ("bwrap", "Debian's bubblewrap"),
            ("/usr/bin/prlimit", "Debian's util-linux"),
            ("/usr/bin/python3", "Debian's python3"),
        ],
        Example::Browser => &[("chromedriver", "Debian's chromium-driver, which brings Chromium")],
        Example::Desktop => &[
            ("Xvfb", "Debian's xvfb"),
            ("wish", "Debian's tk"),
            ("xdotool", "Debian's xdotool"),
            ("scrot", "Debian's scrot"),
        ],
        Example::Mail => &[("mailpit", "conda-forge's mailpit")],
        _ => &[],
    };
    let missing = needed.iter().filter(|(program, _)| which::which(program).is_err());
    let missing: Vec<_> = missing.map(|(program, package)| format!("{program} (install {package})")).collect();
    ensure!(missing.is_empty(), "the {example} example cannot find:\n  {}", missing.join("\n  "));
    Ok(())
}
