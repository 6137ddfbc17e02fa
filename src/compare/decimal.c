#include "compare/decimal.h"

#include <math.h>

#include "base/text.h"

struct jm_decimal jm_decimal(double value, int decimals) {
    struct jm_decimal decimal = {"n/a"};
    const long long scale = llround(pow(10, decimals));
    const double scaled = fabs(value) * (double)scale;
    if (scaled < 1e18) {
        const long long digits = llround(scaled);
        /* A precision of 0 prints no digit for a fraction of 0. */
        jm_format_text(decimal.text, sizeof decimal.text, "%s%lld%s%.*lld",
                       value < 0 && digits > 0 ? "-" : "", digits / scale, decimals > 0 ? "." : "", decimals,
                       digits % scale);
    }
    return decimal;
}

struct jm_decimal jm_percent_text(double pct) {
    const double size = fabs(pct);
    if (size >= 0.05 || size < 0.0005) {
        return jm_decimal(pct, 1);
    }
    return jm_decimal(pct, size >= 0.005 ? 2 : 3);
}

struct jm_decimal jm_p_text(double p) {
    struct jm_decimal decimal = {"p < 0.001"};
    if (!(p < 0.001)) {
        jm_format_text(decimal.text, sizeof decimal.text, "p = %s", jm_decimal(p, p < 0.0995 ? 3 : 2).text);
    }
    return decimal;
}
