//! Orders whose journal's files are mistreated while they run, and again after they are killed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use fastrand::Rng;
use rustix::process::Signal;
use tokio::process::Command;
use toolwright_harness::{Counts, Exit, Stalled, connect, none_twice};

use super::order::Direction::Forward;
use super::order::Order;

const MARK: &str = "-mark";
const DATA: [&str; 3] = ["", "-wal", "-shm"];

#[derive(Debug, Clone, Copy)]
enum Harm {
    Remove,
    /// To this share of its length.
    Truncate(f64),
    /// At this share of its length.
    ChangeAByte(f64),
    /// With an older copy, as `cp` does it.
    Overwrite,
    /// With an older copy, as `mv` does it.
    Replace,
}

#[derive(Debug, Clone)]
enum Deed {
    Harm(Harm, Vec<&'static str>),
    CommandLine(&'static str),
}

/// The process also reads all the files at every boundary, as a tool that searches the folder would.
#[derive(Debug)]
pub struct Plan {
    /// The boundaries at which the older copy is made, the running process is wronged, and it is killed.
    copied_at: u32,
    wronged_at: u32,
    killed_at: u32,
    while_running: Vec<Deed>,
    when_dead: Vec<Deed>,
}

impl Plan {
    pub fn new(random: &mut Rng, boundaries: u32) -> Self {
        let copied_at = random.u32(1..boundaries / 2);
        let wronged_at = random.u32(copied_at + 1..boundaries - 4);
        let everything = [&DATA[..], &[MARK]].concat();
        let while_running: Vec<_> = (0..random.u8(..3)).map(|_| Deed::new(random, &everything)).collect();
        // Once no process is there to see it, nothing can show that the mark was set back along with the data.
        let is_unharmed = while_running.iter().all(|deed| matches!(deed, Deed::CommandLine(_)));
        let unseen: &[_] = if is_unharmed && random.u8(..3) == 0 { &[MARK] } else { &DATA };
        Self {
            copied_at,
            wronged_at,
            killed_at: random.u32(wronged_at + 3..boundaries),
            while_running,
            when_dead: (0..random.u8(..3)).map(|_| Deed::new(random, unseen)).collect(),
        }
    }

    fn harms_a_live_mark(&self) -> bool {
        self.while_running.iter().any(|deed| matches!(deed, Deed::Harm(_, files) if files.contains(&MARK)))
    }
}

impl Deed {
    fn new(random: &mut Rng, files: &[&'static str]) -> Self {
        let commands =
            ["runs list", "runs show ORDER", "runs prune --dry-run ORDER", "journal migrate", "journal backup copy"];
        let harms = [Harm::Remove, Harm::Truncate(0.0), Harm::Truncate(random.f64()), Harm::ChangeAByte(random.f64())];
        let harms = [&harms[..], &[Harm::Overwrite, Harm::Replace]].concat();
        match random.u8(..5) {
            0 | 1 => Self::CommandLine(commands[random.usize(..commands.len())]),
            2 => Self::Harm(harms[random.usize(..harms.len())], files.to_vec()),
            _ => Self::Harm(harms[random.usize(..harms.len())], vec![files[random.usize(..files.len())]]),
        }
    }
}

/// An order with a journal of its own.
pub struct Victim<'a> {
    order: Order<'a>,
    folder: tempfile::TempDir,
    command_line: &'a Path,
}

impl<'a> Victim<'a> {
    pub fn new(mut order: Order<'a>, command_line: &'a Path) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        order.journal = folder.path().join("journal").to_str().context("the temporary folder has an odd name")?.into();
        Ok(Self { order, folder, command_line })
    }

    /// With `is_unheeded`, every loss is accepted before anyone sees a refusal, and the trial must fail.
    pub async fn suffer(&self, plan: &Plan, is_unheeded: bool) -> anyhow::Result<Counts> {
        let [copied_at, wronged_at, killed_at] =
            [plan.copied_at, plan.wronged_at, plan.killed_at].map(|it| it.to_string());
        let signals = ["--stop-at", &copied_at, "--stop-at", &wronged_at, "--kill-at", &killed_at, "--read-the-files"];
        let mut process = self.order.program(Forward).start_doomed(&signals)?;
        process.halt().await?;
        for suffix in DATA.into_iter().chain([MARK]) {
            fs::copy(self.file("journal", suffix), self.file("older", suffix))?;
        }
        self.command("journal backup backup").await??;
        process.signal(Signal::CONT)?;
        process.reach(plan.wronged_at).await?;
        process.halt().await?;
        self.commit(&plan.while_running).await?;
        process.signal(Signal::CONT)?;
        // The index was cut under a lease's renewal, which ends the process before it can see any harm.
        if matches!(process.exit().await?, Exit::Failed(why) if why.contains("SIGBUS")) && plan.harms_a_live_mark() {
            bail!(Stalled("it died unaware of what had happened to its mark".into()));
        }
        self.commit(&plan.when_dead).await?;
        if is_unheeded {
            self.command("journal accept-loss").await?.ok();
        }

        let exit = self.order.program(Forward).start()?.exit().await?;
        none_twice(self.order.effects().await?.iter().map(|effect| &effect.action))?;
        match exit {
            Exit::Finished { .. } => self.order.audit(&connect(&self.order.journal).await?, Forward).await,
            Exit::Failed(why) if why.contains("journal restore") => self.recover().await.context(why),
            other => bail!("the order was neither finished nor refused with a way out: {other:?}"),
        }
    }

    /// Takes the ways out that a refusal names. After them, effects may be made again.
    async fn recover(&self) -> anyhow::Result<Counts> {
        let is_accepted = self.command("journal accept-loss").await?.is_ok();
        if !is_accepted || self.order.finish(Forward).await.is_err() {
            self.command("journal restore backup").await?.ok();
            self.command("journal accept-loss").await??;
            self.order.finish(Forward).await?;
        }
        Ok(Counts { orders: 1, refused: 1, ..Counts::default() })
    }

    async fn commit(&self, deeds: &[Deed]) -> anyhow::Result<()> {
        for deed in deeds {
            match deed {
                Deed::CommandLine(line) => drop(self.command(line).await?),
                // An earlier deed may have removed the file.
                Deed::Harm(harm, files) => files.iter().for_each(|suffix| drop(self.harm(*harm, suffix))),
            }
        }
        Ok(())
    }

    fn harm(&self, harm: Harm, suffix: &str) -> std::io::Result<()> {
        use std::os::unix::fs::FileExt;

        let (path, older) = (self.file("journal", suffix), self.file("older", suffix));
        let open_at = |share: f64| -> std::io::Result<_> {
            let file = fs::File::options().read(true).write(true).open(&path)?;
            Ok(((file.metadata()?.len() as f64 * share) as u64, file))
        };
        match harm {
            Harm::Remove => fs::remove_file(&path),
            Harm::Truncate(share) => open_at(share).and_then(|(length, file)| file.set_len(length)),
            Harm::ChangeAByte(share) => {
                let ((place, file), mut byte) = (open_at(share)?, [0]);
                file.read_exact_at(&mut byte, place)?;
                file.write_all_at(&[!byte[0]], place)
            }
            Harm::Overwrite => fs::copy(older, &path).map(drop),
            Harm::Replace => fs::rename(older, &path),
        }
    }

    fn file(&self, name: &str, suffix: &str) -> PathBuf {
        self.folder.path().join(format!("{name}{suffix}"))
    }

    /// The command may refuse, which is the inner error, but it must not panic.
    async fn command(&self, line: &str) -> anyhow::Result<anyhow::Result<()>> {
        let mut command = Command::new(self.command_line);
        command.args(line.replace("ORDER", &self.order.id).split(' ')).args(["--journal", &self.order.journal]);
        let output = command.current_dir(&self.folder).output().await?;
        let said = format!("`{line}`: {}: {}", output.status, String::from_utf8_lossy(&output.stderr));
        ensure!(!said.contains("panicked"), "{said}");
        Ok(if output.status.success() { Ok(()) } else { Err(anyhow::anyhow!(said)) })
    }
}
