//! What a person sees, and questions on a real terminal.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::desk::{Desk, SHOP, response};

struct Terminal {
    keyboard: File,
    screen: BufReader<ChildStderr>,
    child: Child,
}

impl Terminal {
    /// Dispatches mails to `first` and `second`, each of which needs a yes.
    fn asked_twice(desk: &Desk, expiry_millis: Option<&str>) -> Self {
        desk.save("policy.json", &json!({ "mail": { "autoApprove": false } }));
        desk.save("turn.json", &response(&["first", "second"].map(|to| ("mail", json!({ "to": to })))));
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let input = File::open(ptsname(&keyboard, []).unwrap().to_str().unwrap()).unwrap();
        let mut command = desk.command(SHOP, "dispatch --dialect anthropic turn.json --policy policy.json --ask");
        let command = command.envs(expiry_millis.map(|millis| ("SHOP_EXPIRY_MILLIS", millis))).stdin(input);
        let mut child = command.spawn().unwrap();
        Self { keyboard: keyboard.into(), screen: BufReader::new(child.stderr.take().unwrap()), child }
    }

    fn shows(&mut self, words: &str) {
        assert!((&mut self.screen).lines().any(|line| line.unwrap().contains(words)), "{words} was never shown");
    }

    fn types(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }
}

#[test]
fn what_is_typed_early_answers_no_question() {
    for early in ["y\n", "y"] {
        let desk = Desk::new();
        let mut terminal = Terminal::asked_twice(&desk, None);
        terminal.shows("first");
        terminal.types(&format!("y\n{early}"));
        terminal.shows("second");
        terminal.types("\n");
        terminal.shows("the user said no");
        assert_eq!((terminal.child.wait().unwrap().code(), desk.effects()), (Some(1), vec!["mail first".to_owned()]));
    }
}

#[test]
fn the_question_after_one_that_expired_is_shown_and_answered() {
    let desk = Desk::new();
    let mut terminal = Terminal::asked_twice(&desk, Some("2000"));
    terminal.shows("withdrawn");
    terminal.shows("second");
    terminal.types("y\n");
    assert_eq!((terminal.child.wait().unwrap().code(), desk.effects()), (Some(1), vec!["mail second".to_owned()]));
}

#[test]
fn a_run_is_shown_as_written_with_nothing_hidden() {
    let (desk, ordinary, unseen) =
        (Desk::new(), "می\u{200c}خواهم 👩\u{200d}💻", "\u{fe00}\u{ad}\u{180e}\u{34f}\u{3164}");
    desk.turn("r", &[("echo", json!({ "text": format!("{ordinary} a{unseen}") }))]).exits(0);
    for line in ["show r", "show r --json", "show r --html"] {
        let shown = desk.runs(line).exits(0).prints(ordinary).prints("fe00");
        assert!(!shown.stdout.contains(|character| unseen.contains(character)), "{line}");
    }
}
