//! A call through the guard against one straight to the server. Each party is a process of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use toolwright::mcp::{Client, Endpoint, Server};
use toolwright::{Runtime, tool};

const CALLS: usize = 20_000;
const WINDOW: usize = 1_000;

/// Add two numbers.
#[tool(effects(read))]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// The other processes. `behind` is `none` for the server, and for a guard `stdio` or its server's address.
pub fn serve(transport: &str, behind: &str) -> anyhow::Result<()> {
    tokio::runtime::Runtime::new()?.block_on(async {
        let endpoint = match behind {
            "none" => None,
            "stdio" => Some(Endpoint::command("it", std::env::current_exe()?).args(["serve", "stdio", "none"])),
            address => Some(Endpoint::url("it", format!("http://{address}/mcp"))),
        };
        let server = match endpoint {
            None => Server::new(Runtime::builder().tools([add_tool()]).build()?),
            Some(it) => Server::new(Runtime::builder().build()?).forwarding(Client::connect([it.prefix("")]).await),
        };
        if transport == "stdio" {
            return Ok(server.serve_stdio().await?);
        }
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("{}", listener.local_addr()?);
        Ok(server.serve_listener(listener).await?)
    })
}

struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start(transport: &str, behind: &str) -> anyhow::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut child =
            command.args(["serve", transport, behind]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { output: BufReader::new(child.stdout.take().context("it has no output")?), child })
    }

    fn exchange(&mut self, message: &Value) -> anyhow::Result<String> {
        self.child.stdin.as_ref().context("it has no input")?.write_all(format!("{message}\n").as_bytes())?;
        if message["id"].is_null() { Ok(String::new()) } else { line(&mut self.output) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

fn line(input: &mut impl BufRead) -> anyhow::Result<String> {
    let mut line = String::new();
    ensure!(input.read_line(&mut line)? > 0, "the server hung up");
    Ok(line.trim_end().to_owned())
}

/// One session on one kept connection. A client library would add its own time to both sides.
struct Session {
    stream: BufReader<TcpStream>,
    header: String,
}

impl Session {
    fn exchange(&mut self, message: &Value) -> anyhow::Result<String> {
        let body = message.to_string();
        let fixed = "Host: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream";
        let request =
            format!("POST /mcp HTTP/1.1\r\n{fixed}\r\n{}Content-Length: {}\r\n\r\n{body}", self.header, body.len());
        self.stream.get_mut().write_all(request.as_bytes())?;
        let (mut is_chunked, mut answer) = (false, String::new());
        while let Some(header) = Some(line(&mut self.stream)?).filter(|header| !header.is_empty()) {
            is_chunked |= header == "transfer-encoding: chunked";
            if header.starts_with("mcp-session-id") {
                self.header = header + "\r\n";
            }
        }
        while is_chunked {
            let length = u64::from_str_radix(&line(&mut self.stream)?, 16)?;
            (&mut self.stream).take(length + 2).read_to_string(&mut answer)?;
            is_chunked = length > 0;
        }
        Ok(answer)
    }
}

/// The median microseconds of a session's first calls, and of its last.
fn time(mut exchange: impl FnMut(&Value) -> anyhow::Result<String>) -> anyhow::Result<[f64; 2]> {
    let client = json!({ "name": "bench", "version": "1" });
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
    exchange(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }))?;
    exchange(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
    let mut times = Vec::new();
    for id in 1..=CALLS {
        let params = json!({ "name": "add", "arguments": { "a": id, "b": 1 } });
        let (call, began) =
            (json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }), Instant::now());
        let answer = exchange(&call)?;
        times.push(began.elapsed().as_secs_f64() * 1e6);
        ensure!(answer.contains(&format!(r#""text":"{}""#, id + 1)), "a wrong answer: {answer}");
    }
    Ok([0, CALLS - WINDOW].map(|from| *times[from..from + WINDOW].select_nth_unstable_by(WINDOW / 2, f64::total_cmp).1))
}

fn measure(transport: &str, behind: &str) -> anyhow::Result<[f64; 2]> {
    let mut process = Process::start(transport, behind)?;
    if transport == "stdio" {
        return time(|message| process.exchange(message));
    }
    let stream = TcpStream::connect(line(&mut process.output)?)?;
    let mut session = Session { stream: BufReader::new(stream), header: String::new() };
    time(|message| session.exchange(message))
}

pub fn report() -> anyhow::Result<()> {
    let mut far = Process::start("http", "none")?;
    let address = line(&mut far.output)?;
    println!(
        "| Client to guard | Guard to server | Direct, µs | Guarded, first {WINDOW} | Guarded, last {WINDOW} of {CALLS} | Added |"
    );
    println!("|---|---|--:|--:|--:|--:|");
    for (transport, behind, name) in
        [("stdio", "stdio", "stdio"), ("http", "stdio", "stdio"), ("http", &address, "http")]
    {
        let ([_, direct], [first, last]) = (measure(transport, "none")?, measure(transport, behind)?);
        println!("| {transport} | {name} | {direct:.0} | {first:.0} | {last:.0} | {:.0} |", last - direct);
    }
    Ok(())
}
