//! Every kind of file that a command reads, as people save it; and streams that close.

use serde_json::{Value, json};

use crate::desk::{Desk, Ran, SHOP, TOOLWRIGHT, forecast, response};

/// A command with `FILE` in it, and what that file holds.
fn readers(desk: &Desk) -> [(&'static str, Value); 5] {
    [
        ("schema --dialect mcp --tools FILE", json!([forecast()])),
        ("schema --dialect mcp --check FILE", desk.shop("schema --dialect mcp").json()),
        ("check --dialect anthropic FILE", response(&[("echo", json!({ "text": "Grüße" }))])),
        ("list --policy FILE", json!({ "mail": { "enabled": false } })),
        ("usage --tool-usage-file FILE", json!([{ "name": "read_file", "args": { "path": "é" } }])),
    ]
}

#[test]
fn a_mark_windows_line_ends_indentation_and_stdin_change_nothing() {
    let desk = Desk::new();
    for (line, value) in readers(&desk) {
        desk.save("FILE", &value);
        let clean = desk.shop(line).exits(0).stdout;
        let saved = format!("\u{feff}{value:#}\n\n").replace('\n', "\r\n");
        desk.write("FILE", &saved);
        assert_eq!(desk.shop(line).exits(0).stdout, clean, "{line}");
        assert_eq!(desk.pipe(SHOP, &line.replace("FILE", "-"), &saved).exits(0).stdout, clean, "{line}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_cause() {
    let desk = Desk::new();
    for (line, value) in readers(&desk) {
        let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let faults = [
            (Vec::new(), "FILE: it is empty"),
            ("\u{feff}\r\n".into(), "FILE: it is empty"),
            (utf16(format!("\u{feff}{value}")), "FILE: line 1 is not UTF-8 text"),
            (utf16(value.to_string()), "FILE: line 1 is not UTF-8 text"),
            (b"{\n\"caf\xe9\": 1}".into(), "FILE: line 2 is not UTF-8 text"),
            ("{\n\"mail\" {}}".into(), "line 2"),
            ("[".repeat(100_000).into(), "FILE: "),
        ];
        for (contents, cause) in faults {
            desk.write("FILE", contents);
            desk.shop(line).refuses(cause);
        }
        desk.shop(&line.replace("FILE", "absent.json")).refuses("absent.json: ");
        desk.shop(&line.replace("FILE", ".")).refuses("error: .: ");
    }
}

#[test]
fn a_syntax_error_shows_a_little_of_what_is_there() {
    let desk = Desk::new();
    desk.write("FILE", "{\n  // production\n}");
    for line in ["list --tools FILE", "list --policy FILE", "list --servers FILE", "usage --tool-usage-file FILE"] {
        desk.shop(line).refuses(r#"line 2 column 3, where it has "// ""#).hides("production");
    }
}

#[test]
fn input_past_a_limit_is_refused_by_that_limit_s_name() {
    let desk = Desk::new();
    for (line, value) in readers(&desk) {
        desk.save("FILE", &value);
        let size = value.to_string().len();
        desk.shop(&format!("{line} --max response_bytes={size}")).exits(0);
        desk.shop(&format!("{line} --max response_bytes={}", size - 1)).refuses("the limit `response_bytes`");
    }
    desk.pipe(SHOP, "call echo - --max argument_bytes=5", r#"{"text":""}"#).refuses("the limit `argument_bytes`");
    desk.shop("list --max depth=3").refuses("there is no limit `depth`");
}

#[test]
fn endless_input_is_not_read_to_its_end() {
    let desk = Desk::new();
    let mut child = desk.command(TOOLWRIGHT, "list --tools -").spawn().unwrap();
    std::io::copy(&mut std::io::repeat(b' '), &mut child.stdin.take().unwrap()).unwrap_err();
    Ran::from(child.wait_with_output().unwrap()).refuses("more than 67108864 bytes");
}

#[test]
fn stdin_serves_one_file_only() {
    Desk::new().pipe(TOOLWRIGHT, "check --dialect anthropic --tools - -", "[]").refuses("only once");
}

#[test]
fn closed_pipes_change_neither_the_work_nor_the_exit_code() {
    let desk = Desk::new();
    for (line, code) in [("--help", 0), ("list", 0), (r#"call mail {"to":"a"}"#, 0), ("call mail", 1), ("nonsense", 2)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = desk.command(SHOP, line).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{line}");
    }
    assert_eq!(desk.effects(), ["mail a"]);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_stored_is_an_error() {
    let desk = Desk::new();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    Ran::from(desk.command(SHOP, "list").stdout(full).output().unwrap()).refuses("cannot write to standard output");
}
