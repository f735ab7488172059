//! Writes a clang offload bundle, from which HIP takes the code object that fits.

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
/// What hipcc aligns code objects to.
const ALIGNMENT: usize = 4096;

/// After a count, each entry has an offset, a size, and a name with its length.
pub(crate) fn bundle(code_objects: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let named = code_objects.iter().map(|(architecture, code)| {
        (format!("hipv4-amdgcn-amd-amdhsa--{architecture}"), &code[..])
    });
    // Tools expect one entry for the host, even an empty one.
    let host = (String::from("host-x86_64-unknown-linux-gnu-"), &[][..]);
    let entries = Vec::from_iter(std::iter::once(host).chain(named));
    let word = |value: usize| (value as u64).to_le_bytes();

    let mut header = [MAGIC, &word(entries.len())].concat();
    let mut all =
        vec![0; header.len() + entries.iter().map(|(name, _)| 24 + name.len()).sum::<usize>()];
    for (name, code) in entries {
        all.resize(all.len().next_multiple_of(ALIGNMENT), 0);
        header.extend([all.len(), code.len(), name.len()].into_iter().flat_map(word));
        header.extend(name.bytes());
        all.extend(code);
    }
    all[..header.len()].copy_from_slice(&header);
    all
}
