/* The rows of `./run bench scale` that give the daemon one load at two sizes, ten times apart. */
#ifndef STREAMD_TESTS_SERVER_GROWTH_H
#define STREAMD_TESTS_SERVER_GROWTH_H

/* The name of a generated sound, until the next call. */
const char *generated_name(unsigned number);

/* Makes sure that the first `count` generated sounds are under scratch_path("assets"). */
void generate_sounds(unsigned count);

/* Call it before any sound is generated. `only` names one row, or is NULL for all. */
void bench_growth(const char *only);

#endif
