//! Measures Toolwright beside rmcp, rig and a hand-written floor. `docs/performance.md` has the method.

mod builds;
mod contenders;
mod dispatch;
#[cfg(feature = "durable")]
mod durable;
#[cfg(feature = "guard")]
mod guard;
mod linear;
mod paths;
mod scale;
mod timing;
mod workload;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => dispatch::measure().map(|results| results.print_table()),
        ["--json"] => dispatch::measure().map(|results| println!("{}", results.to_json())),
        ["spin", workload, calls] => dispatch::spin(workload, calls.parse()?),
        ["linear"] => linear::report(),
        ["scale"] => scale::report(),
        ["builds"] => builds::report(),
        #[cfg(feature = "durable")]
        ["rate"] => durable::rate::report(),
        #[cfg(feature = "durable")]
        ["growth"] => durable::growth::report(),
        #[cfg(feature = "durable")]
        ["dbos"] => durable::dbos::report(),
        #[cfg(feature = "guard")]
        ["guard"] => guard::report(),
        #[cfg(feature = "guard")]
        ["serve", transport, behind] => guard::serve(transport, behind),
        #[cfg(feature = "durable")]
        ["waiting"] => durable::waiting::report(),
        #[cfg(feature = "durable")]
        ["replay"] => durable::replay::report(),
        _ => anyhow::bail!(
            "give nothing, --json, linear, scale, builds or spin WORKLOAD CALLS; with the feature `durable`, rate, growth, dbos, waiting or replay; with `guard`, guard"
        ),
    }
}
