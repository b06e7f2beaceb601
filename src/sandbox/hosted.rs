//! A cluster as the commands and its Kubernetes API see it, whichever service hosts it.

use serde_json::Value as Json;

use super::journal::ClusterRecord;

pub struct PoolFacts {
    pub name: String,
    pub count: i64,
    /// The version that its nodes really run.
    pub version: String,
    /// Makes the Node at an index.
    pub node: Box<dyn Fn(i64) -> Json>,
}

pub trait Hosted {
    fn name(&self) -> &str;
    /// Its key in the world and in the URL of its Kubernetes API.
    fn key(&self) -> String;
    fn version(&self) -> String;
    fn show(&self, pool: Option<&str>) -> Json;
    fn pools(&self) -> Vec<PoolFacts>;
    fn record(&self) -> ClusterRecord;
    /// Gives it, or one pool, a new identity. Its key may change with that.
    fn renew(&mut self, pool: Option<&str>);
    fn body(&mut self, pool: Option<&str>) -> Option<&mut Json>;
    fn delete_pool(&mut self, pool: &str);
    fn scale(&mut self, pool: &str, count: i64);
    fn set_version(&mut self, pool: Option<&str>, version: &str);
    fn block_drain(&mut self, pool: &str);
    /// False if the service has no such thing.
    fn set_power(&mut self, _pool: Option<&str>, _is_running: bool) -> bool {
        false
    }
}
