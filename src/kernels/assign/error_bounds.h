/* Turning a screen's estimate into bounds on the referee's distance D.
 *
 * Let u = 2^-24, and let x and c be a packed row and center. Packing moves each by at most 4u times its length. The
 * float32 sum |x|^2 + |c|^2 - 2 x.c takes d + 2 roundings of terms that add up to at most (|x| + |c|)^2, after d more
 * roundings in |x|^2. With g = (d + 12) u, and because |c| <= |x| + D,
 *
 *     |estimate - D^2|  <=  g (2|x| + D)^2 + g |x|^2  <=  6g |x|^2 + 5g D^2.
 *
 * The bound does not involve the center's length, so a far center does not loosen it. Under L1 the same inequality
 * holds, with room to spare, for sums of magnitudes in place of the squares. The caller sets three fields of
 * km_centering:
 *
 *   norm_error      6g.
 *   relative_error  5g, plus the low bits of an estimate that carry a center's index, the referee's own rounding, and
 *                   the roundings in the functions below.
 *   abs_error       A length that covers underflow in the screen or the referee, and the rounding of a row's inverse
 *                   norm under cosine.
 *
 * The bounds are strict, so `lower >= upper` rules out a tie as well. */

/* A row whose norm is larger than this, or NaN, is left to the referee. This keeps estimates far from overflow. */
#define SCREENABLE 0x1p80f

/* An estimate above this may belong to the stand-in for a center that is too far away to pack, so it gives only a lower
 * bound. Such a stand-in has the norm 2^98. */
#define REACHABLE 0x1p90f

/* Factors that move a positive bound up or down by 8u. That outweighs the rounding of the product itself and of the few
 * float32 operations before it, each of which is at most u. */
#define OUTWARD (1 + 0x1p-21f)
#define INWARD (1 - 0x1p-21f)

/* Under cosine, a float32 row with a smaller inverse norm is left to the referee. Float32 starts to lose digits of the
 * inverse norm at 2^-126, and this keeps clear of that. */
#define MIN_INVERSE_NORM 0x1p-120f

INLINE vf to_length(vf v, int l1) { return l1 ? v : vsqrt(v); }

/* A length below the distance D, for a row with this norm. */
INLINE vf lower_bound(const km_centering *centering, vf estimate, vf norm, int l1) {
    vf min_raw = vmax(estimate - norm * centering->norm_error, splat(0)) * (1 - centering->relative_error);
    return to_length(min_raw, l1) - centering->abs_error;
}

/* A length above the distance D. It uses 1 / (1 - e) <= 1 + 2e, which holds up to e = 1/2. */
INLINE vf upper_bound(const km_centering *centering, vf estimate, vf norm, int l1) {
    vf max_raw = vmax(estimate + norm * centering->norm_error, splat(0)) * (1 + 2 * centering->relative_error);
    return to_length(max_raw, l1) + centering->abs_error;
}

/* Returns a threshold: a center whose estimate is at least this is farther than `length`. */
INLINE vf estimate_beyond(const km_centering *centering, vf length, vf norm, int l1) {
    length += centering->abs_error;
    return (l1 ? length : length * length) * (1 + centering->relative_error) + norm * centering->norm_error;
}
