#%Module1.0
# For Environment Modules and Lmod. It finds the installation from its own place in it,
# PREFIX/share/modulefiles/offload/VERSION, so the folder can be unpacked anywhere.

module-whatis "offload @VERSION@: replaces the libomptarget of LLVM 21, 22 and 23 under unchanged programs"

proc ModulesHelp {} {
    puts stderr "Run 'offloadctl check PROGRAM' to see which library a program would load."
    puts stderr "Unload the module to go back to LLVM's."
}

# Normalising a name below the file resolves a link to the file itself too.
set prefix [file normalize $ModulesCurrentModulefile/../../../..]

conflict offload
prepend-path PATH $prefix/bin
prepend-path LD_LIBRARY_PATH $prefix/lib
