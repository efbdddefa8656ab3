use toolwright::sandbox::{Sandbox, SandboxBuilder};
use toolwright::{Effect, Status};

use crate::scripted::*;

#[test]
fn a_second_sandbox_is_refused() {
    let sandbox = || toolwright::sandbox::Sandbox::builder().build().unwrap();
    let error = toolwright::Runtime::builder().sandbox(sandbox()).sandbox(sandbox()).build().unwrap_err();
    assert!(error.to_string().contains("a second sandbox"), "{error}");
}

#[tokio::test]
async fn all_that_is_not_granted_is_denied() {
    use Status::{Denied, Success};
    let names = ["file_read", "file_write", "file_vague", "web_read"];
    let table: [(SandboxBuilder, _); 5] = [
        (Sandbox::builder(), [Denied; 4]),
        (Sandbox::builder().tools(["*"]), [Denied; 4]),
        (Sandbox::builder().effects([Effect::Read, Effect::Write]), [Denied; 4]),
        (Sandbox::builder().tools(["*"]).effects([Effect::Read]), [Success, Denied, Denied, Denied]),
        (
            Sandbox::builder().tools(["file_*"]).effects([Effect::Read, Effect::Write, Effect::Network]),
            [Success, Success, Denied, Denied],
        ),
    ];
    for (sandbox, expected) in table {
        let log = Log::new();
        let tools = [
            log.reader("file_read", [Act::Succeed]),
            log.writer("file_write", [Act::Succeed]),
            log.tool("file_vague", [Act::Succeed]),
            log.tool("web_read", [Act::Succeed]).effects([Effect::Read, Effect::Network]),
        ];
        let run = open(with(tools).sandbox(sandbox.build().unwrap())).await;
        assert_eq!(statuses(&done(&run, calls(&names)).await), expected);
        let offered: Vec<_> = run.offered().iter().map(|tool| tool.name().to_owned()).collect();
        assert_eq!(offered, log.lines());
    }
}

#[test]
fn origins_are_compared_after_parsing() {
    let sandbox = Sandbox::builder().origins(["https://api.example.com", "http://localhost:8080/"]).build().unwrap();
    for (url, granted) in [
        ("https://api.example.com/v1?q=1", true),
        ("HTTPS://API.Example.com:443/", true),
        ("http://localhost:8080/health", true),
        ("http://api.example.com/", false),
        ("https://api.example.com:8443/", false),
        ("https://api.example.com.evil.test/", false),
        ("https://evil-api.example.com/", false),
        ("https://api.example.com@evil.test/", false),
        ("https://evil.test\\@api.example.com/", false),
        ("https://evil.test/#https://api.example.com", false),
        ("https://\u{430}pi.example.com/", false),
        ("blob:https://api.example.com/1", false),
        ("file:///etc/hostname", false),
        ("api.example.com", false),
    ] {
        assert_eq!(sandbox.check_url(url).is_ok(), granted, "{url}");
    }
    assert_eq!(sandbox.check_url(" HTTPS://API.example.com:443/a/../b").unwrap(), "https://api.example.com/b");

    let open = Sandbox::builder().origins(["*"]).build().unwrap();
    assert!(open.check_url("https://example.org").is_ok() && open.check_url("file://host/etc/hostname").is_err());
}

#[test]
fn a_grant_that_would_not_mean_what_it_says_is_refused() {
    for origin in
        ["example.com", "https://example.com/only/this/path", "https://*.example.com", "https://me@example.com"]
    {
        assert!(Sandbox::builder().origins([origin]).build().unwrap_err().to_string().contains(origin));
    }
    assert!(Sandbox::builder().workspace("no/such/folder").build().unwrap_err().to_string().contains("no/such/folder"));
}

#[cfg(unix)]
#[test]
fn no_path_leads_out_of_the_workspace() {
    use std::os::unix::fs::symlink;
    let outer = tempfile::tempdir().unwrap();
    let (inner, secret) = (outer.path().join("work"), outer.path().join("secret.txt"));
    std::fs::create_dir_all(inner.join("src")).unwrap();
    std::fs::write(&secret, "private").unwrap();
    symlink(&secret, inner.join("absolute")).unwrap();
    symlink("../secret.txt", inner.join("relative")).unwrap();
    symlink("..", inner.join("parent")).unwrap();
    symlink("../new.txt", inner.join("dangling")).unwrap();
    symlink("src", inner.join("inside")).unwrap();
    let sandbox = Sandbox::builder().workspace(&inner).effects([Effect::Write]).build().unwrap();
    let workspace = sandbox.workspace().unwrap();

    let ways_out = [
        "../secret.txt",
        "src/../../secret.txt",
        secret.to_str().unwrap(),
        "absolute",
        "relative",
        "parent/secret.txt",
        "dangling",
    ];
    for path in ways_out {
        assert!(workspace.read(path).is_err() && workspace.write(path, "changed").is_err(), "{path}");
    }
    workspace.write("inside/../inside/main.rs", "fn main() {}").unwrap();
    assert!(workspace.rename("src/main.rs", "../moved.rs").is_err() && workspace.list("parent").is_err());
    assert_eq!(workspace.read_to_string("src/main.rs").unwrap(), "fn main() {}");
    assert_eq!(
        (std::fs::read_to_string(&secret).unwrap(), outer.path().read_dir().unwrap().count()),
        ("private".into(), 2)
    );
}

#[test]
fn the_workspace_is_read_only_unless_writing_is_granted() {
    let folder = tempfile::tempdir().unwrap();
    let sandbox = Sandbox::builder().workspace(folder.path()).effects([Effect::Read]).build().unwrap();
    assert!(sandbox.workspace().unwrap().write("a.txt", "text").is_err());
    assert!(sandbox.workspace().unwrap().list(".").unwrap().is_empty());
    assert!(Sandbox::builder().build().unwrap().workspace().is_err());
}
