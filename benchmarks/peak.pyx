# cython: language_level=3
"""Loops that do nothing but multiply-adds, to find the most that one x86 core can do."""

cdef extern from *:
    r"""
    #define STEP(op, v, n) op " %%" v "14, %%" v "13, %%" v #n "\n"
    #define FOUR(op, v, a, b, c, d) STEP(op, v, a) STEP(op, v, b) STEP(op, v, c) STEP(op, v, d)
    #define TWELVE(op, v) FOUR(op, v, 0, 1, 2, 3) FOUR(op, v, 4, 5, 6, 7) FOUR(op, v, 8, 9, 10, 11)
    #define LOOP(op, v) while (rounds--) __asm__ volatile(TWELVE(op, v) ::)
    static __attribute__((noinline)) void run_loop(int bytes, int vnni, long rounds) {
        __asm__ volatile("vzeroall");
        if (vnni && bytes == 4) LOOP("vfmadd231ps", "zmm");
        else if (vnni && bytes == 2) LOOP("vpdpwssd", "zmm");
        else if (vnni) LOOP("vpdpbusd", "zmm");
        else if (bytes == 4) LOOP("vfmadd231ps", "ymm");
        else if (bytes == 2) LOOP("vpmaddwd", "ymm");
        else LOOP("vpmaddubsw", "ymm");
        __asm__ volatile("vzeroupper");
    }
    """
    void run_loop(int size, bint vnni, long rounds)


def multiply_add(str kind, bint vnni, long rounds):
    """Runs the loop with AVX-512 VNNI or with AVX2, and returns how many multiply-adds it did.

    The integer loops for AVX2 only multiply pairs, and leave out the addition to an accumulator.
    """
    cdef int size = {"float32": 4, "int16": 2, "int8": 1}[kind]
    run_loop(size, vnni, rounds)
    return 12 * rounds * (64 if vnni else 32) // size
