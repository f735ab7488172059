#![no_main]

use offload_diagnostics::Recording;
use offload_ir::stored::Stored;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    drop(Recording::read_from(&mut { file }));
    // Again with a right header, since no mutation gets past the checksum.
    let Some(body) = file.get(24..) else { return };
    let (checksum, length) =
        (crc32fast::hash(body).to_le_bytes(), (body.len() as u64).to_le_bytes());
    let version = if file[8] == 2 { 2u32 } else { 1 }.to_le_bytes();
    let mended = [&b"OFFLDREC"[..], &version, &checksum, &length, body].concat();
    if let Ok(recording) = Recording::read_from(&mut &mended[..]) {
        let mut again = Vec::new();
        recording.write_to(&mut again).unwrap();
        // It is written in the oldest version that can hold it.
        assert_eq!(again[12..], mended[12..]);
        if let Ok(kernel) = Stored::from_bytes(&recording.image) {
            assert_eq!(kernel.to_bytes(), recording.image);
        }
    }
});
