/* From a screen's estimate to bounds on the referee's distance D.
 *
 * Let u = 2^-24, and x and c be a packed row and center. Packing moves each by at most 4u times its length, and the
 * float32 sum |x|^2 + |c|^2 - 2 x.c takes d + 2 roundings of terms that add up to at most (|x| + |c|)^2, after d more
 * in |x|^2. With g = (d + 12) u, and because |c| <= |x| + D,
 *
 *     |estimate - D^2|  <=  g (2|x| + D)^2 + g |x|^2  <=  6g |x|^2 + 5g D^2.
 *
 * So the bound needs no center's length, and a far center does not spoil it. Manhattan obeys the same line, with room
 * to spare, with sums of magnitudes in place of the squares. `norm_error` is 6g; `relative_error` is 5g plus the low
 * bits that carry a center's index, the referee's own rounding and the roundings below; `blur` is an absolute length
 * that covers underflow, in the screen or the referee, and the rounding of cosine's factor. frame.pyx sets all three.
 *
 * The bounds are strict, so `lower >= upper` rules out a tie as well.
 */

#define SCREENABLE 0x1p80f /* a row with a larger norm, or NaN, is left to the referee */
#define REACHABLE 0x1p90f  /* an estimate above this is from a center too far to pack, and bounds only from below */

INLINE vf to_length(vf v, int l1) { return l1 ? v : root(v); }

INLINE vf lower_bound(const km_centering *centering, vf estimate, vf norm, int l1) {
    vf least_value = most(estimate - norm * centering->norm_error, splat(0)) * (1 - centering->relative_error);
    return to_length(least_value, l1) - centering->abs_error;
}

/* Uses 1 / (1 - e) <= 1 + 2e, which holds up to e = 1/2. */
INLINE vf upper_bound(const km_centering *centering, vf estimate, vf norm, int l1) {
    vf most_value = most(estimate + norm * centering->norm_error, splat(0)) * (1 + 2 * centering->relative_error);
    return to_length(most_value, l1) + centering->abs_error;
}

/* A center whose estimate is this or more is farther than `length`. */
INLINE vf estimate_beyond(const km_centering *centering, vf length, vf norm, int l1) {
    length += centering->abs_error;
    return (l1 ? length : length * length) * (1 + centering->relative_error) + norm * centering->norm_error;
}
