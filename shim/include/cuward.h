/* cuward's interface for the programs that it is preloaded into. */
#ifndef CUWARD_H
#define CUWARD_H

#ifdef __cplusplus
extern "C" {
#endif

/* Checks the guards of all blocks now, and returns the number of new findings, or -1 if it could
 * not check. It does not wait for kernels that are still running: synchronise first.
 *
 * To let a program run without cuward too, look the function up with
 * dlsym(RTLD_DEFAULT, "cuward_check") instead of linking it. */
int cuward_check(void);

#ifdef __cplusplus
}
#endif

#endif
