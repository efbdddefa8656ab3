//! Measures what input past a limit costs to refuse, and how cost grows below the limits.
//!
//! `cargo run --release -p toolwright-limits` prints three tables, and fails if a refusal takes over
//! a second, or it or a response over 256 MB. Processor time and peak memory are read from `/proc`, so it needs Linux.

mod workloads;

use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::Duration;

use toolwright::wire::{ReadErrorKind, Turn};
use toolwright::{Dialect, Limits};
use workloads::{GROWING, PLACES, REFUSED, RESPONSES, tiny_objects};

const MOST_TIME: Duration = Duration::from_secs(1);
const MOST_MEGABYTES: u64 = 256;
const ROUNDS: usize = 5;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<ExitCode> {
    if let Some(name) = std::env::args().nth(1) {
        let dialect = RESPONSES.iter().find(|(dialect, _)| dialect.as_str() == name);
        let place = PLACES.iter().position(|place| std::env::args().nth(2).as_deref() == Some(place));
        return match dialect.zip(place) {
            Some(((dialect, responses), place)) => read(*dialect, PLACES[place], responses[place]),
            None => refuse(&name),
        };
    }
    println!("{:<44} {:>9} {:>8}", "refused", "ms", "peak MB");
    let mut all_within = true;
    for (name, ..) in REFUSED {
        // A process for each, since peak memory never goes down.
        all_within &= Command::new(std::env::current_exe()?).arg(name).status()?.success();
    }
    println!("\n{:<44} {:>9} {:>9} {:>8}", "a response of tiny objects", "6 MB, ms", "60 MB, ms", "peak MB");
    for (dialect, place) in RESPONSES.iter().flat_map(|(dialect, _)| PLACES.map(|place| (dialect, place))) {
        all_within &= Command::new(std::env::current_exe()?).args([dialect.as_str(), place]).status()?.success();
    }
    println!("\n{:<44} {:>9} {:>9} {:>6}", "below the limits", "n, ms", "10n, ms", "ratio");
    for (name, size, prepare) in GROWING {
        let mut works = [prepare(*size), prepare(size * 10)];
        let mut best = [f64::MAX; 2];
        for _ in 0..ROUNDS {
            for (work, best) in works.iter_mut().zip(&mut best) {
                let start = cpu_time()?;
                work().map_err(|error| format!("{name}: {error:.300}"))?;
                *best = best.min((cpu_time()? - start).as_secs_f64() * 1e3);
            }
        }
        println!("{name:<44} {:>9.2} {:>9.2} {:>6.1}", best[0], best[1], best[1] / best[0]);
    }
    Ok(if all_within { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn refuse(name: &str) -> Outcome<ExitCode> {
    let (_, reason, prepare) =
        REFUSED.iter().find(|(known, ..)| *known == name).ok_or("this command takes no arguments")?;
    let mut work = prepare();
    let start = cpu_time()?;
    let refusal = work().err().unwrap_or_default();
    let (time, megabytes) = (cpu_time()? - start, peak_megabytes()?);
    if !refusal.contains(reason) {
        return Err(format!("{name}: expected a refusal that says {reason:?}, got {refusal:.300}").into());
    }
    let within = time <= MOST_TIME && megabytes <= MOST_MEGABYTES;
    println!("{name:<44} {:>9.2} {megabytes:>8}{}", time.as_secs_f64() * 1e3, if within { "" } else { "  too costly" });
    Ok(if within { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read(dialect: Dialect, place: &str, response: &str) -> Outcome<ExitCode> {
    let (mut times, mut verdict) = ([0.0; 2], "");
    for (bytes, time) in [6_000_000, 60_000_000].into_iter().zip(&mut times) {
        let (body, start) = (tiny_objects(response, bytes), cpu_time()?);
        verdict = match Turn::read(dialect, body.as_bytes(), &Limits::default()) {
            Ok(_) => "read",
            Err(error) if error.kind() == ReadErrorKind::Limit => "refused",
            Err(error) => return Err(error.into()),
        };
        *time = (cpu_time()? - start).as_secs_f64() * 1e3;
    }
    let (name, megabytes) = (format!("{dialect}, in {place}"), peak_megabytes()?);
    println!("{name:<44} {:>9.2} {:>9.2} {megabytes:>8}  {verdict}", times[0], times[1]);
    Ok(if megabytes <= MOST_MEGABYTES { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// How long this thread has run. The work never waits, and a busy machine would blur the clock.
fn cpu_time() -> Outcome<Duration> {
    // The kernel brings the count up to date when it is asked to schedule.
    std::thread::yield_now();
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(Duration::from_nanos(counts.split(' ').next().unwrap_or_default().parse()?))
}

/// The most that this process has held, the input included.
fn peak_megabytes() -> Outcome<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM in /proc/self/status")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024 / 1_000_000)
}
