// Coral's protocol: main's result goes in _ret, and the core halts with mpause if it is 0 and with ebreak otherwise.
        .section ._init, "ax"
        .global _start
        .type _start, @function
_start:
        .option push
        .option norelax                 // gp is not set yet
        la      gp, __global_pointer$
        .option pop
        la      sp, __stack_end__
        la      t0, _fault               // with no handler, an illegal instruction never halts the core
        csrw    mtvec, t0
        li      t0, 0x6600              // turn on the floating-point and vector state
        csrs    mstatus, t0
        csrwi   fcsr, 0
        vsetvli t0, zero, e8, m8, ta, ma // until vtype is set, the core traps even at a whole-register load

        la      t0, __bss_start__
        la      t1, __bss_end__
        sub     t1, t1, t0
        beqz    t1, 2f
        vmv.v.i v8, 0
1:      vsetvli t2, t1, e8, m8, ta, ma
        vse8.v  v8, (t0)
        add     t0, t0, t2
        sub     t1, t1, t2
        bnez    t1, 1b

2:      la      s0, _ret
        li      t0, 0x0badd00d          // stays there if main does not return
        sw      t0, 0(s0)
        call    main
        sw      a0, 0(s0)
        bnez    a0, _fault
        .global _halt
_halt:  .insn   0x08000073              // mpause
        .global _fault
_fault:  ebreak
        j       _fault
        .size _start, . - _start

// The compiler may call these three for any C program. Each is dropped if nothing does.
// They must not reach a vector instruction with a length of 0, which hangs the core.
        .section .text.memset, "ax"
        .weak memset
        .type memset, @function
memset:
        beqz    a2, 2f
        mv      t0, a0
        vsetvli t1, zero, e8, m8, ta, ma
        vmv.v.x v8, a1
1:      vsetvli t1, a2, e8, m8, ta, ma
        vse8.v  v8, (t0)
        add     t0, t0, t1
        sub     a2, a2, t1
        bnez    a2, 1b
2:      ret
        .size memset, . - memset

        .section .text.memcpy, "ax"
        .weak memcpy
        .type memcpy, @function
memcpy:
.Lupwards:
        beqz    a2, 2f
        mv      t0, a0
1:      vsetvli t1, a2, e8, m8, ta, ma
        vle8.v  v8, (a1)
        vse8.v  v8, (t0)
        add     a1, a1, t1
        add     t0, t0, t1
        sub     a2, a2, t1
        bnez    a2, 1b
2:      ret
        .size memcpy, . - memcpy

        .section .text.memmove, "ax"
        .weak memmove
        .type memmove, @function
memmove:
        beqz    a2, 2f
        bgtu    a0, a1, 1f
        j       .Lupwards
1:      vsetvli t1, a2, e8, m8, ta, ma
        sub     a2, a2, t1
        add     t0, a1, a2
        vle8.v  v8, (t0)
        add     t0, a0, a2
        vse8.v  v8, (t0)
        bnez    a2, 1b
2:      ret
        .size memmove, . - memmove

        .section .data.ret, "aw"
        .balign 4
        .global _ret
_ret:   .word 0
        .size _ret, 4
