//! The shared suite against whatever the environment's credentials reach. It makes real clusters, which cost money.

#[path = "../suite/mod.rs"]
mod suite;
#[path = "../support/mod.rs"]
mod support;

#[macro_export]
macro_rules! suite {
    ($($name:ident),* $(,)?) => {
        mod on_account {$(
            #[test]
            fn $name() {
                super::$name(&$crate::support::Project::on_account());
            }
        )*}
    };
}
