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
            (utf16(value.to_string()), "FILE: "),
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
    for line in ["list --tools FILE", "usage --tool-usage-file FILE"] {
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

#[test]
fn json_lines_read_like_an_array() {
    let desk = Desk::new();
    let other = json!({ "type": "function", "function": { "name": "other" } });
    let lists = [
        ("schema --dialect mcp --tools FILE", vec![forecast(), other.clone()]),
        ("schema --dialect mcp --tools FILE", vec![other]),
        ("usage --tool-usage-file FILE", vec![json!({ "name": "read_file" }), json!({ "name": "edit_file" })]),
    ];
    for (line, items) in lists {
        desk.save("FILE", &json!(items));
        let clean = desk.toolwright(line).exits(0).stdout;
        let lines: String = items.iter().map(|item| format!("{item}\r\n")).collect();
        desk.write("FILE", &lines);
        assert_eq!(desk.toolwright(line).exits(0).stdout, clean);
        desk.write("FILE", lines + "{\"name\" 1}");
        desk.toolwright(line).refuses(&format!("line {}", items.len() + 1));
    }
}

#[test]
fn a_part_of_a_file_that_would_be_passed_over_is_refused_by_name() {
    let desk = Desk::new();
    let with_field = |field: &str| format!(r#"{{"name":"t","parameters":{{"properties":{{"a":{field}}}}}}}"#);
    let definitions = [
        (r#"{"name":"t","parameters":{"type":"object"},"required":["a"]}"#.into(), "/0/required: this key is not read"),
        (r#"{"function":{"name":"t"},"parameters":{"required":["a"]}}"#.into(), "/0/parameters: this key is not read"),
        (r#"{"name":"t","parameters":{},"input_schema":{"required":["a"]}}"#.into(), "/0/input_schema: this key"),
        (with_field(r#"{"max_length":2}"#), "/a/max_length: this is no keyword of JSON Schema; write `maxLength`"),
        (with_field(r#"{"type_":"string"}"#), "/a/type_: this is no keyword of JSON Schema; write `type`"),
        (with_field(r#"{"requried":["b"]}"#), "write `required`"),
        (with_field(r#"{"max":2}"#), "write `maximum`"),
        (with_field(r#"{"maximum":2,"maximum":9}"#), "/a/maximum: the key appears more than once"),
    ];
    for (definition, fault) in definitions {
        desk.write("FILE", format!("[{definition},{}]", forecast()));
        desk.toolwright("list --tools FILE").refuses(fault);
        desk.toolwright("list --tools FILE --skip-broken").exits(0).says(fault).prints("forecast");
    }
    desk.write("FILE", format!(r#"{{"tools":[{}],"tools":[]}}"#, forecast()));
    desk.toolwright("list --tools FILE").refuses("/tools: the key appears more than once");
    desk.write("FILE", r#"[{"name":"read_file","name":"edit_file"}]"#);
    desk.toolwright("usage --tool-usage-file FILE").refuses(r#"the key "/0/name" twice"#);
}
