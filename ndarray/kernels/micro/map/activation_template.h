/* A template for function_loops.c: exp, and the functions that need no more than it does. The
 * polynomials are minimax fits. */

/* tanh |x| = e / (e + 2), where e = exp(2 |x|) - 1. It rounds to 1 before the limit. */
TARRY__INLINE VECTOR NAME(tanh_term)(VECTOR x) {
    VECTOR size = AT_MOST(ABS(x), SPLAT(PICK(10, 20)));
    NAME(tarry__exp_parts) parts = NAME(tarry__split_exp)(size + size);
    VECTOR power = NAME(tarry__power_of_two)((WORDS)parts.rounded);
    return FMA(FMA(parts.r * parts.r, parts.series, parts.r), power, power - 1);
}

/* erf t = t + t P(t^2) up to 15/16, and from there 1 - exp(t Q(t) - t), which rounds to 1 before
 * the limit. This gives the first, and the exponent of the second. */
TARRY__INLINE PAIR NAME(erf_terms)(VECTOR x) {
    static const REAL p[] = {
        TERMS((8.00027919e-05F, -0.000805038435F, 0.00519243814F, -0.026855737F, 0.112836257F,
               -0.376126289F, 0.128379166F),
              (-6.921080948743328e-10, 1.3304464672433517e-08, -1.6123294254752652e-07,
               1.64375648143185e-06, -1.4924028889796376e-05, 0.00012055262272476883,
               -0.0008548325010300531, 0.005223977589337519, -0.02686617064132869,
               0.11283791670934502, -0.37612638903183315, 0.12837916709551256))};
    static const REAL q[] = {
        TERMS((-1.21526155e-05F, 0.000332009979F, -0.00367982173F, 0.0238409266F, -0.106328242F,
               -0.635096192F, -0.128662035F),
              (-8.164505098154055e-12, 3.3269418219246757e-10, -6.278684949532592e-09,
               7.271657766308674e-08, -5.759204990681724e-07, 3.2744565169412187e-06,
               -1.350220537648138e-05, 3.866681926835314e-05, -6.084696245286694e-05,
               -5.333446941454741e-05, 0.0006412363429419881, -0.0017556528087856963,
               0.00025719144267319664, 0.019101336504873195, -0.10276231357106246,
               -0.6366221390419743, -0.12837891728237852))};
    VECTOR t = AT_MOST(ABS(x), SPLAT(PICK(4, 6)));
    return (PAIR){FMA(POLYNOMIAL(t * t, p), t, t), FMA(POLYNOMIAL(t, q), t, -t)};
}

TARRY__INLINE VECTOR NAME(erf_from)(VECTOR x, PAIR terms) {
    VECTOR far = 1 - NAME(tarry__exp_in_range)(terms.low);
    return (VECTOR)((MASK)SELECT(ABS(x) > 0.9375F, far, terms.high) | SIGN(x));
}

/* gelu x = max(x, 0) - t Q(t), where t = |x| and Q is the normal distribution's tail. This gives t
 * and the logarithm of Q. Past the limit, Q is lost beside 1, so t counts as 0. */
TARRY__INLINE PAIR NAME(gelu_terms)(VECTOR x) {
    static const REAL terms[] = {
        TERMS((-9.328134e-07F, 1.5173666e-05F, -7.369061e-05F, -0.0002208318F, 0.0050475933F,
               -0.036482267F, -0.31827107F, -0.79788834F, -0.6931471F),
              (-4.3099400456960654e-18, 3.307856148642455e-16, -1.1670763612929707e-14,
               2.524439124739708e-13, -3.759658052220848e-12, 4.095269308566329e-11,
               -3.372023403522205e-10, 2.1275823276232632e-09, -1.0202853453512388e-08,
               3.5352071252590966e-08, -7.196490372769133e-08, -3.716159882915731e-08,
               8.87081693347664e-07, -2.8141799291536967e-06, -1.6413441409785707e-06,
               5.217224518033444e-05, -0.00021203022654358236, 3.698189471464188e-05,
               0.004782111553721424, -0.03633560233677499, -0.318309886184928, -0.7978845608028408,
               -0.6931471805599454))};
    VECTOR t = KEEP(ABS(x) < PICK(6, 8.5), ABS(x));
    return (PAIR){t, POLYNOMIAL(t, terms)};
}

TARRY__INLINE VECTOR NAME(gelu_from)(VECTOR x, PAIR terms) {
    VECTOR tail = NAME(tarry__exp_in_range)(terms.low);
    return (VECTOR)((MASK)FMA(-terms.high, tail, AT_LEAST(x, SPLAT(0))) | SIGN(x));
}

/* (1 + tanh u) / 2 is 1 / (1 + exp(-2u)). The bound keeps -inf from being divided by inf. */
TARRY__INLINE PAIR NAME(gelu_tanh_terms)(VECTOR x) {
    const double scale = -M_2_SQRTPI * M_SQRT2;
    x = AT_LEAST(x, SPLAT(-100));
    VECTOR exponent = x * FMA(x * x, SPLAT((REAL)(scale * 0.044715)), SPLAT((REAL)scale));
    return (PAIR){x, NAME(tarry__exp)(exponent)};
}

TARRY__VECTORS(exp, 0, NAME(tarry__exp)(a))
STAGED(tanh, 0, NAME(lone)(NAME(tanh_term)(a)), (VECTOR)((MASK)(m.high / (m.high + 2)) | SIGN(a)))
/* The exponent is never positive, so nothing overflows and tiny results stay accurate. */
STAGED(sigmoid, 0, NAME(lone)(NAME(tarry__exp)(-ABS(a))),
       SELECT(a < 0, m.high, SPLAT(1)) / (1 + m.high))
STAGED(erf, 0, NAME(erf_terms)(a), NAME(erf_from)(a, m))
STAGED(gelu, 0, NAME(gelu_terms)(a), NAME(gelu_from)(a, m))
STAGED(gelu_tanh, 0, NAME(gelu_tanh_terms)(a), m.high / (1 + m.low))
STAGED(silu, 0, NAME(lone)(NAME(tarry__exp)(-ABS(a))),
       SELECT(a < 0, AT_LEAST(a, SPLAT(-1000)) * m.high, a) / (1 + m.high))
