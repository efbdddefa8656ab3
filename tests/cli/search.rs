//! `search`.

use serde_json::json;

use crate::desk::Desk;

fn desk() -> Desk {
    let tool = |name, description| json!({"name": name, "description": description, "parameters": {"type": "object"}});
    let desk = Desk::new();
    let tools = [tool("getWeather", "Rain or sun \u{1b}[2J"), tool("send_mail", "Write"), tool("delete_mail", "Bin")];
    desk.save("tools.json", &json!(tools));
    desk
}

#[test]
fn the_best_tools_are_printed_and_the_policy_filters_first() {
    let desk = desk();
    desk.toolwright("search --tools tools.json is it raining").exits(0).prints("getWeather").hides("\u{1b}");
    desk.toolwright("search --tools tools.json zebra").exits(0).says("no tool matches");
    let line = "search --tools tools.json --json --limit 1 remove mails";
    assert_eq!(desk.toolwright(line).json(), json!(["delete_mail"]));
    desk.save("policy.json", &json!({"rules": [{"pattern": "delete_*", "permission": "deny"}]}));
    assert_eq!(desk.toolwright(&format!("{line} --policy policy.json")).json(), json!(["send_mail"]));
    desk.toolwright("search --tools tools.json --limit 0 mail").refuses("--limit");
    desk.toolwright("search --tools - -").refuses("only once");
}

#[test]
fn each_line_of_standard_input_gets_a_line() {
    let search = |stdin: &[u8]| desk().pipe(crate::desk::TOOLWRIGHT, "search --tools tools.json -", stdin);
    let lines = search("\u{feff}weather\r\n\nsending mail".as_bytes()).exits(0).lines();
    assert_eq!(lines, [json!(["getWeather"]), json!([]), json!(["send_mail", "delete_mail"])]);
    search(b"mail\n\xff\n").exits(2).says("line 2");
    search(&[b'a'; 65_537]).refuses("at most 65536 bytes");
}
