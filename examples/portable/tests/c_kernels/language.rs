//! Whatever clang makes of C runs, on the CPU and as PTX.

use crate::rig::{Outcome, Rig};
use crate::threads::random_words;
use libtest_mimic::Completion::{self, Completed};
use offload_build::Target;

const SOURCE: &str = include_str!("language.c");

fn compare(rig: &Rig, flags: &[&str]) -> Outcome {
    if rig.target() == Some(Target::LevelZero) {
        return Ok(Completion::ignored_with("SPIR-V has no recursion or pointers to functions"));
    }
    let (words, cpu) = (random_words(500), Rig::on_the_cpu()?);
    let run = |rig: &Rig, flags: &[&str]| {
        // Otherwise each target fuses other operations.
        let module = rig.load(SOURCE, &[flags, &["-ffp-contract=off", "-fwrapv"]].concat())?;
        rig.run((&module, "language"), None, &words, 10 * words.len())
    };
    let (found, expected) = (run(rig, flags)?, run(&cpu, &["-O1"])?);
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(*found, expected, "part {} of item {}", index % 10, index / 10);
    }
    Ok(Completed)
}

pub fn unoptimised_code_gives_the_cpus_results(rig: &Rig) -> Outcome {
    compare(rig, &["-O0", "-g"])
}

pub fn optimised_code_gives_the_cpus_results(rig: &Rig) -> Outcome {
    compare(rig, &[])
}

pub fn the_cpu_runs_its_best_instruction_level(rig: &Rig) -> Outcome {
    if rig.target() != Some(Target::Host) || !cfg!(target_arch = "x86_64") {
        return Ok(Completion::ignored_with("only x86-64 has levels"));
    }
    let source = "CASE(level) {
        #ifdef __AVX512F__
            *out = 4;
        #elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
            *out = 3;
        #endif
        }";
    let cpu = std::fs::read_to_string("/proc/cpuinfo")?;
    let has = |wanted| cpu.split_whitespace().any(|flag| flag == wanted);
    let best = [("avx512vl", 4), ("avx2", 3)].into_iter().find(|(flag, _)| has(*flag));
    let level = |flags| rig.run((&rig.load(source, flags)?, "level"), None, &[0], 1);
    assert_eq!(level(&[])?, [best.map_or(0, |(_, level)| level)]);
    assert_eq!(level(&["-march=x86-64"])?, [0]);
    Ok(Completed)
}

pub fn a_source_without_the_maths_keeps_their_names_for_itself(rig: &Rig) -> Outcome {
    let source = "static float fmaxf(float x, float y) { return x + y; }
        CASE(round) { OFFLOAD_FOR_ITEMS(i, count) out[i] = (uint64_t)fmaxf((float)in[i], 5); }";
    let module = rig.load(source, &["-Wno-incompatible-library-redeclaration"])?;
    assert_eq!(rig.run((&module, "round"), None, &[2], 1)?, [7]);
    Ok(Completed)
}
