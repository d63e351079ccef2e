# cython: language_level=3
"""Loops that do nothing but multiply-adds on AVX-512 with VNNI, to find the most that one core can do."""

cdef extern from *:
    r"""
    #define STEP(op, n) op " %%zmm14, %%zmm13, %%zmm" #n "\n"
    #define TWELVE(op) STEP(op, 0) STEP(op, 1) STEP(op, 2) STEP(op, 3) STEP(op, 4) STEP(op, 5) \
                       STEP(op, 6) STEP(op, 7) STEP(op, 8) STEP(op, 9) STEP(op, 10) STEP(op, 11)
    #define LOOP(name, op)                                                                   \
        static __attribute__((noinline)) void name(long rounds) {                            \
            __asm__ volatile("vzeroall");                                                    \
            while (rounds--) __asm__ volatile(TWELVE(op) ::);                                \
            __asm__ volatile("vzeroupper");                                                  \
        }
    LOOP(float32_loop, "vfmadd231ps")
    LOOP(int16_loop, "vpdpwssd")
    LOOP(int8_loop, "vpdpbusd")
    """
    void float32_loop(long rounds)
    void int16_loop(long rounds)
    void int8_loop(long rounds)


def multiply_add(str kind, long rounds):
    """Returns how many were done."""
    if kind == "float32":
        float32_loop(rounds)
    elif kind == "int16":
        int16_loop(rounds)
    else:
        int8_loop(rounds)
    return 12 * rounds * {"float32": 16, "int16": 32, "int8": 64}[kind]
