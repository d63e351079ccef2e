/* Lower bounds for the int8 screen from a few principal axes, for a fraction of the products.
 *
 * Let Q be the axes, scaled so that Q lengthens no vector. A point x has the image (Qx, sqrt(|x|^2 - |Qx|^2)). The last
 * entry is |Mx| for the matrix M with M'M = I - Q'Q. Since |Q(x - c)|^2 + |M(x - c)|^2 = |x - c|^2, two images are no
 * farther apart than their points. They still are not once each has been pulled in to the ball of KM_IMAGE_RADIUS, because
 * that is a projection onto a convex set. So the axes need be neither good nor orthogonal for the bounds to hold.
 *
 * Images are rounded to int16, and two of their entries share a lane. The rows lie in the lanes, in tiles of IMAGE_VECTORS
 * vectors. A tile has, for each pair of entries, those vectors; then as many for the squared lengths, and for the errors. */

enum {
    IMAGE_VECTORS = KM_REGISTERS / 8,
    IMAGE_TILE = IMAGE_VECTORS * LANES,
    IMAGE_CENTERS = 4, /* the centers that are compared with a tile at a time */
    IMAGE_AXES = 4     /* the axes that a vector of rows is projected on at a time */
};
_Static_assert(KM_IMAGE_TILE % IMAGE_TILE == 0 && KM_GROUP % IMAGE_CENTERS == 0, "tiles and groups are whole");
_Static_assert(KM_MAX_IMAGE % IMAGE_AXES == 0, "the axes are padded");

/* Transposes the codes of LANES rows into int16, and returns their squared lengths. Each four columns become two vectors:
 * one with the first and the third, and one with the second and the fourth. */
INLINE vi transpose_codes(const km_int8_rows *block, int first, int count, vf *columns) {
    const char *row[LANES];
    vf norm = {0};
    UNROLL for (int r = 0; r < LANES; r++)
        row[r] = (const char *)block->codes + (first + r < count ? first + r : count - 1) * block->stride;
    for (int word = 0; word < 2 * block->octets; word += 4) {
        vf words[4];
        four_columns(row, 4 * word, words);
        UNROLL for (int w = 0; w < 4; w++)
            if (word + w < 2 * block->octets) {
                const vf even = (vf)(((vs)words[w] & 255) - ROW_BIAS), odd = (vf)(((vs)words[w] >> 8) - ROW_BIAS);
                *columns++ = even, *columns++ = odd;
                norm = dot_int16(dot_int16(norm, even, even), odd, odd);
            }
    }
    return (vi)norm;
}

/* Makes the images of the points that a block's codes stand for. km_image_scratch_size gives the size of `scratch`. */
static void project_codes(const km_int8_rows *block, int count, const km_projection *projection, float *scratch,
                          float *images) {
    const int width = projection->width, pairs = 4 * block->octets;
    for (int first = 0; first < KM_ROUND_UP(count, IMAGE_TILE); first += LANES) {
        vf entry[KM_MAX_IMAGE], *columns = (vf *)scratch, field[4], explained = {0};
        const vf norm = __builtin_convertvector(transpose_codes(block, first, count, columns), vf);
        for (int a = 0; a < width - 1; a += IMAGE_AXES) {
            const int32_t *axis = (const int32_t *)projection->axes + a * pairs;
            vf sum[2][IMAGE_AXES] = {0};
            for (int p = 0; p < pairs; p += 2)
                UNROLL for (int h = 0; h < 2; h++)
                    UNROLL for (int i = 0; i < IMAGE_AXES; i++)
                        sum[h][i] = dot_int16(sum[h][i], columns[p + h], (vf)splat_i(axis[i * pairs + p + h]));
            UNROLL for (int i = 0; i < IMAGE_AXES; i++)
                entry[a + i] = __builtin_convertvector((vi)sum[0][i] + (vi)sum[1][i], vf) * projection->axis_unit;
        }
        for (int a = 0; a < width - 1; a++) explained += entry[a] * entry[a];
        entry[width - 1] = vsqrt(vmax(norm - explained, splat(0)));

        const char *records[LANES];
        UNROLL for (int r = 0; r < LANES; r++)
            records[r] = (const char *)(block->info + (first + r < count ? first + r : count - 1));
        four_columns(records, 0, field);
        const vf length = vsqrt(vmax(norm, splat(1)));
        const vf factor = vmin(field[0] * KM_IMAGE_STEPS, KM_IMAGE_RADIUS * KM_IMAGE_STEPS / length);
        vf *out = (vf *)images + first / IMAGE_TILE * (width / 2 + 2) * IMAGE_VECTORS + first % IMAGE_TILE / LANES;
        vf squares = {0};
        for (int a = 0; a < width; a += 2, out += IMAGE_VECTORS) {
            const vi low = (vi)madd(entry[a], factor, splat(ROUNDER)), high = (vi)madd(entry[a + 1], factor, splat(ROUNDER));
            *out = (vf)((low & 0xffff) | (high & 0xffff) << 16);
            squares = dot_int16(squares, *out, *out);
        }
        out[0] = squares;
        /* With u = 2^-24, each square above is off by at most 7u of itself, and their sum by at most 32u more. So the number
         * under the last entry's root is off by less than 2^-18 of the norm, which moves the root by at most 2^-9 of the
         * length, and by at most that error over the root. The other roundings move an image by far less than a step. */
        const vf root_error = vmin(splat(0x1p-9f), 0x1p-18f * length / vmax(entry[width - 1], splat(0x1p-9f)));
        out[IMAGE_VECTORS] = (field[2] + root_error * length * factor / KM_IMAGE_STEPS + projection->error) * OUTWARD;
    }
}

/* Writes each row's bound for the group that starts at `first_slot`, up to a multiple of LANES rows. */
static void projected_bounds(const float *images, int count, const km_projection *projection, const km_group *group,
                             int64_t first_slot, float *lower) {
    const int pairs = projection->width / 2, stamp = group->stamp, slots = group->panels * LANES;
    const int32_t *centers = projection->centers + first_slot * (pairs + 1);
    const vf *tile = (const vf *)images;
    for (int first = 0; first < count; first += IMAGE_TILE, tile += (pairs + 2) * IMAGE_VECTORS) {
        vi best[IMAGE_VECTORS]; /* the largest x.c - |c|^2 / 2 */
        UNROLL for (int v = 0; v < IMAGE_VECTORS; v++) best[v] = splat_i(INT32_MIN);
        for (int slot = 0; slot < slots; slot += IMAGE_CENTERS) {
            const int32_t *center = centers + slot * (pairs + 1);
            vf sum[IMAGE_CENTERS][IMAGE_VECTORS];
            UNROLL for (int c = 0; c < IMAGE_CENTERS; c++)
                UNROLL for (int v = 0; v < IMAGE_VECTORS; v++) sum[c][v] = (vf)splat_i(center[c * (pairs + 1) + pairs]);
            int p = 0;
            do {
                UNROLL for (int c = 0; c < IMAGE_CENTERS; c++) {
                    const vf other = (vf)splat_i(center[c * (pairs + 1) + p]);
                    UNROLL for (int v = 0; v < IMAGE_VECTORS; v++)
                        sum[c][v] = dot_int16(sum[c][v], tile[p * IMAGE_VECTORS + v], other);
                }
            } while (++p < pairs);
            UNROLL for (int c = 0; c < IMAGE_CENTERS; c++)
                UNROLL for (int v = 0; v < IMAGE_VECTORS; v++) {
                    __asm__("" : KM_VECTOR_REGISTER(sum[c][v])); /* without this, GCC copies the sums in the loop above */
                    best[v] = vmax_i(best[v], (vi)sum[c][v]);
                }
        }
        UNROLL for (int v = 0; v < IMAGE_VECTORS; v++) {
            const int at = first + v * LANES;
            if (at >= count) break;
            const vi squared = vmax_i((vi)tile[pairs * IMAGE_VECTORS + v] - 2 * best[v], splat_i(0));
            const vf length = vsqrt(__builtin_convertvector(squared, vf)) * (INWARD / KM_IMAGE_STEPS);
            store(lower + at, with_stamp((length - tile[(pairs + 1) * IMAGE_VECTORS + v]) * INWARD, stamp));
        }
    }
}
