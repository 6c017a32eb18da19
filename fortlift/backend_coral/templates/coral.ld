/* Coral's memory map. Unlike the stock script, this one keeps constants out of ITCM. */
MEMORY {
  ITCM(rx) : ORIGIN = $itcm_start, LENGTH = $itcm_bytes
  DTCM(rw) : ORIGIN = $dtcm_start, LENGTH = $dtcm_bytes
  EXTMEM(rw) : ORIGIN = $external_start, LENGTH = $external_bytes
}

ENTRY(_start)

SECTIONS {
  .text : ALIGN(16) {
    KEEP(*(._init))
    *(.text .text.*)
    . = ALIGN(16);
  } > ITCM

  /* The host loads .data in place, so operands may be written there before the core starts. */
  .data : ALIGN(16) {
    __global_pointer$$ = . + 0x800;
    KEEP(*(.data.ret))
    *(.srodata .srodata.* .rodata.cst*)
    *(.sdata .sdata.*)
    KEEP(*(.data .data.input_* .data.output_*))
    *(.data.*)
    . = ALIGN(16);
  } > DTCM

  .rodata : ALIGN(16) {
    *(.rodata .rodata.*)
    . = ALIGN(16);
  } > DTCM

  /* Cleared at every start. */
  .bss (NOLOAD) : ALIGN(16) {
    __bss_start__ = .;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(16);
    __bss_end__ = .;
  } > DTCM

  /* Neither loaded nor cleared. */
  .noinit (NOLOAD) : ALIGN(16) {
    KEEP(*(.noinit .noinit.*))
    . = ALIGN(16);
  } > DTCM

  .stack (NOLOAD) : ALIGN(16) {
    __stack_start__ = .;
    . += $stack_bytes;
    __stack_end__ = .;
  } > DTCM

  .extdata : ALIGN(16) {
    KEEP(*(.extdata .extdata.*))
    . = ALIGN(16);
  } > EXTMEM

  .extbss (NOLOAD) : ALIGN(16) {
    KEEP(*(.extbss .extbss.*))
    . = ALIGN(16);
  } > EXTMEM

  /DISCARD/ : { *(.eh_frame .eh_frame_hdr .debug_*) }
}
