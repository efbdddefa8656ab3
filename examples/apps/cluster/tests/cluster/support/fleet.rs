use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::process::Api;
use super::{Postgres, Replica};

/// Three replicas behind a load balancer. One that is killed is replaced.
pub struct Fleet {
    replicas: Mutex<Vec<Replica>>,
    settings: Vec<(String, String)>,
    turn: AtomicUsize,
}

impl Fleet {
    pub async fn start(postgres: &Postgres, settings: &[(&str, &str)]) -> Arc<Self> {
        let settings = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let fleet = Self { replicas: Mutex::default(), settings, turn: AtomicUsize::default() };
        for name in ["first", "second", "third"] {
            fleet.add(name, postgres).await;
        }
        Arc::new(fleet)
    }

    /// Each in turn.
    pub fn any(&self) -> Api {
        let replicas = self.replicas.lock().unwrap();
        replicas[self.turn.fetch_add(1, Ordering::Relaxed) % replicas.len()].api.clone()
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.replicas.lock().unwrap().iter().position(|replica| replica.process.name == name)
    }

    pub async fn replace(&self, position: usize, postgres: &Postgres) {
        let victim = self.replicas.lock().unwrap().remove(position);
        victim.process.kill().await;
        self.add(&format!("heir-{}", fastrand::u32(..)), postgres).await;
    }

    async fn add(&self, name: &str, postgres: &Postgres) {
        let settings: Vec<_> = self.settings.iter().map(|(name, value)| (&**name, &**value)).collect();
        let replica = Replica::start(name, postgres, &settings).await;
        self.replicas.lock().unwrap().push(replica);
    }
}
