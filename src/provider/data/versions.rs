use async_trait::async_trait;

use super::{Lookup, outputs};
use crate::backend::{self, Error, Op, Result};
use crate::model::field::{Field, Format, Kind};
use crate::model::{Release, Tree, listed};
use crate::provider::session::Session;
use crate::tree;

pub struct VersionsLookup;

#[async_trait]
impl Lookup for VersionsLookup {
    const NOUN: &str = "the versions";
    const DOC: &str = "The versions that a service offers, and the upgrades that it allows. \
                       Cluster API has no such list.";

    fn fields(&self) -> Vec<Field> {
        let versions = Kind::List(Box::new(Kind::Text(Format::Any)));
        let inputs = [
            Field::formatted(
                "version_prefix",
                Format::Any,
                "Keeps versions that begin with these parts, such as `1.33`.",
            ),
            Field::flag(
                "include_preview",
                "Keeps previews and release candidates too. Default: false.",
            ),
        ];

        let found = [
            Field::new(
                "versions",
                versions.clone(),
                "The full versions, oldest first.",
            ),
            Field::text("latest", "The newest of them."),
            Field::text(
                "default",
                "What a cluster that sets no version gets, whatever the prefix.",
            ),
            Field::new(
                "upgrades",
                Kind::Map(Box::new(versions)),
                "For each of them, where one upgrade can lead.",
            ),
        ];
        backend::ALL
            .iter()
            .filter_map(|backend| backend.catalogue_block())
            .chain(inputs)
            .chain(outputs(found))
            .collect()
    }

    async fn read(&self, session: &Session, op: &Op, config: &Tree) -> Result<Tree> {
        let chosen: Vec<_> = backend::ALL
            .iter()
            .filter(|backend| config[backend.name()].is_set())
            .collect();
        let [backend] = chosen[..] else {
            let names = backend::ALL
                .iter()
                .filter_map(|backend| backend.catalogue_block())
                .map(|block| block.name);
            return Err(Error::Blocked(format!(
                "Write exactly one of the blocks {}.",
                listed(names)
            )));
        };

        let catalogue = session
            .connect(*backend)?
            .service
            .catalogue(op, config, None)
            .await?
            .unwrap_or_default();
        let offered = || {
            catalogue
                .offered()
                .filter(|release| !release.is_preview || config["include_preview"].is_true())
        };

        // Whole parts only, so that 1.3 does not match 1.33.
        let prefix = config["version_prefix"]
            .text()
            .trim()
            .trim_start_matches('v')
            .trim_end_matches('.');
        let has_prefix = |release: &&Release| {
            prefix.is_empty()
                || release
                    .version
                    .to_string()
                    .strip_prefix(prefix)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
        };

        let kept: Vec<&Release> = offered().filter(has_prefix).collect();
        let upgrades = |from: &Release| {
            Tree::list(
                offered()
                    .map(|to| &to.version)
                    .filter(|to| from.upgrades.contains(to)),
            )
        };

        Ok(tree! {
            "versions" => Tree::list(kept.iter().map(|release| &release.version)),
            "latest" => kept.last().map(|release| &release.version),
            "default" => offered().rfind(|release| release.is_default).map(|release| &release.version),
            "upgrades" => kept.iter().map(|release| (&release.version, upgrades(release))).collect::<Tree>(),
        })
    }
}
