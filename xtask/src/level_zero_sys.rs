//! `cargo xtask level-zero-sys`, which generates Level Zero's bindings.

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::path::Path;
use xshell::{Shell, cmd};

/// Enums that only their constants name in our source.
const FLAGS: &str = "ze_(init|init_driver_type|device_property|command_list|command_queue|\
    command_queue_group_property|event_pool|event_scope|kernel_indirect_access|memory_access_cap|\
    relaxed_allocation_limits_exp)_flag_t";

const BINDINGS: &str = "offload-l0/level-zero-sys/src/generated.rs";

const NOTICE: &str = "// Made by `cargo xtask level-zero-sys` from ze_api.h, which is Copyright (C) 2019-2021 Intel \
    Corporation\n// and under the MIT licence. Do not edit.";

/// Binds what the back end's source names, and nothing else.
pub fn generate(sh: &Shell, header: &Path) -> Result<()> {
    let mut names = BTreeSet::from([FLAGS.to_owned()]);
    let files =
        cmd!(sh, "git ls-files --cached --others --exclude-standard offload-l0/src").read()?;
    for file in files.lines() {
        let source = sh.read_file(file)?;
        for word in source.split(|letter: char| !letter.is_alphanumeric() && letter != '_') {
            if word.len() > 4 && word.to_lowercase().starts_with("ze") {
                names.insert(word.to_owned());
            }
        }
    }
    let (names, header) = (Vec::from_iter(names).join("|"), std::path::absolute(header)?);
    let bindgen = cmd!(
        sh,
        "bindgen --no-doc-comments --no-layout-tests --no-prepend-enum-name --with-derive-default
            --generate-cstr --disable-header-comment --dynamic-loading Loader --rust-target 1.85
            --raw-line {NOTICE} --allowlist-item {names} -o {BINDINGS} {header}"
    );
    bindgen.run().context("`cargo install bindgen-cli` installs bindgen")
}
