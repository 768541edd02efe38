#include "autocorrelation.h"

/* A Fourier transform modulo this prime has no rounding. Residues are signed, and each stage may
 * let them grow by little over half the prime, so that an int32 holds those of 14 stages. */
#define PRIME INT64_C(167772161) /* 5 * 2^25 + 1 */
#define ONE ((int32_t)((INT64_C(1) << 32) % PRIME)) /* factors are stored times 2^32 */

enum { LENGTH = AUTOCORRELATION_WORDS, ROOT_ORDER = 1 << 25, ROOT = 3 * 3 * 3 * 3 * 3 };

/* Montgomery's product: a * b / 2^32. */
static inline int32_t times(int32_t a, int32_t b)
{
    const int32_t prime = PRIME, negated_inverse = PRIME - 2;
#ifdef __thumb2__ /* GCC takes twice as many instructions */
    int32_t low, high, multiple;
    __asm__("smull %0, %1, %3, %4\nmul %2, %0, %5\nsmlal %0, %1, %2, %6"
            : "=&r"(low), "=&r"(high), "=&r"(multiple)
            : "r"(a), "r"(b), "r"(negated_inverse), "r"(prime));
    return high;
#else
    const int64_t product = (int64_t)a * b;
    const int32_t multiple = (int32_t)((uint32_t)product * (uint32_t)negated_inverse);
    return (int32_t)((product + (int64_t)multiple * prime) >> 32);
#endif
}

/* The next index in the order of reversed bits. */
static inline int next_reversed(int index)
{
    int bit = LENGTH / 2;
    for (; index & bit; bit /= 2) index ^= bit;
    return index | bit;
}

/* From values in the order of reversed bits, starting at the stage that pairs those `apart`. */
static void transform(int32_t *words, int apart)
{
    for (; apart < LENGTH; apart *= 2) {
        int32_t root = ROOT * (int64_t)ONE % PRIME, factor = ONE;
        for (int order = ROOT_ORDER; order > 2 * apart; order /= 2) root = times(root, root);
        for (int32_t *first = words; first < words + apart; first++, factor = times(factor, root)) {
            for (int i = 0; i < LENGTH; i += 2 * apart) {
                const int32_t kept = first[i], turned = times(first[i + apart], factor);
                first[i] = kept + turned;
                first[i + apart] = kept - turned;
            }
        }
    }
}

void autocorrelate(const int16_t *values, int lags, int32_t *results,
                   int32_t words[AUTOCORRELATION_WORDS])
{
    /* The first stage pairs each value with a zero, and so only copies it. */
    for (int i = 0, place = 0; i < FRONT_WINDOW; i++, place = next_reversed(place))
        words[place] = words[place + 1] = values[i];
    transform(words, 2);

    /* The power spectrum is symmetric, so the same transform also leads back. */
    const int32_t gain = (int64_t)ONE * ONE % PRIME * (PRIME - (PRIME - 1) / LENGTH) % PRIME;
    for (int i = 0; i <= LENGTH / 2; i++) {
        const int mirror = -i & (LENGTH - 1);
        words[i] = words[mirror] = times(times(words[i], gain), words[mirror]);
    }
    for (int i = 0, place = 0; i < LENGTH; i++, place = next_reversed(place)) {
        const int32_t word = words[i];
        if (i < place) words[i] = words[place], words[place] = word;
    }
    transform(words, 1);

    for (int lag = 0; lag < lags; lag++) {
        const int32_t residue = times(words[lag], ONE);
        results[lag] = residue - (int32_t)PRIME * (residue / (int32_t)(PRIME / 2));
    }
}
