/* One small thread pool for the process. Callers work too, and count against its limit. */
#ifndef KM_POOL_H
#define KM_POOL_H

#include <stdint.h>

enum { KM_MOST_THREADS = 256 };

/* One task of a job. `thread` is 0 for the caller, and always below the job's thread count. Tasks that run at the same
 * time have different values of it. */
typedef void (*km_task)(void *context, int64_t index, int thread);

/* Called on the caller's thread between tasks. A negative answer drops the tasks not yet begun. */
typedef int (*km_poll)(void *context);

/* Runs tasks 0 to count - 1 on up to `threads` threads, fewer if others are busy. */
void km_pool_run(km_task task, void *context, int64_t count, int threads, km_poll poll, void *poll_context);

/* A thread calls this with +1 before it computes and with -1 afterwards, so that the pool leaves it a core. */
void km_pool_occupy(int change);

/* Returns how many more threads could compute now. */
int km_pool_idle(void);

/* Takes a spin lock that was found held. It spins briefly, and then yields the core, which the holder may need. */
void km_wait_for_lock(char *lock);

/* Seconds on a clock that never goes back. */
double km_clock(void);

/* Call this once before the other functions. Returns -1 if the system is out of resources. */
int km_pool_init(void);

/* Get and set the maximum number of threads that compute at once. threadpoolctl looks for these names. */
#ifdef _WIN32
#define KM_EXPORT __declspec(dllexport)
#else
#define KM_EXPORT __attribute__((visibility("default")))
#endif
KM_EXPORT int ckmeans_get_num_threads(void);
KM_EXPORT void ckmeans_set_num_threads(int threads);

#endif
