/* Numbers for sentences, with a decimal point whatever the locale. Each is returned by value. */
#ifndef JM_COMPARE_DECIMAL_H
#define JM_COMPARE_DECIMAL_H

struct jm_decimal {
    char text[40];
};

/* With 0 to 9 decimals. NAN gives "n/a". */
struct jm_decimal jm_decimal(double value, int decimals);

/* One decimal, or up to three where one would show a change as 0.0. */
struct jm_decimal jm_percent_text(double pct);

/* "p = 0.008", "p = 0.42" or "p < 0.001". */
struct jm_decimal jm_p_text(double p);

#endif
