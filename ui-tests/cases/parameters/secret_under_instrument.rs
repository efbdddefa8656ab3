/// Log in.
#[tracing::instrument]
#[toolwright::tool]
async fn login(#[arg(secret)] password: String) -> bool {
    password.is_empty()
}

fn main() {
    let _ = (login, login_tool());
}
