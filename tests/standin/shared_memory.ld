/* Gathers the kernels' __shared__ variables, their only uninitialised statics, so that each block can start with
   poison in them. A section attribute would not do: GCC ignores it in templates, and AddressSanitizer then guards
   nothing. */
SECTIONS {
  .j2k_shared (NOLOAD) : ALIGN(64) {
    HIDDEN(j2k_shared_begin = .);
    *.cu.o(.bss .bss.*)
    . = ALIGN(64);
    HIDDEN(j2k_shared_end = .);
  }
} INSERT AFTER .bss;
