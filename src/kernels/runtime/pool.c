/* A caller offers its job to idle workers and starts on it at once. At the end it takes back the offers that nobody
 * has picked up, so it never waits for a thread to wake. Workers spin briefly between jobs, then sleep on a lock. */
#include <Python.h>
#include <pythread.h>

#include "kernels.h"
#include "runtime/float_mode.h"
#include "runtime/pool.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif

/* How long a thread spins before it sleeps. This is longer than the gaps between the phases of a fit, and than waking a
 * thread. */
#define SPIN_SECONDS 200e-6
/* This many spins take a few microseconds. If a lock is held for longer, its holder is waiting for a core. */
#define LOCK_SPINS 200
/* A caller that has spun for SPIN_SECONDS sleeps this long between checks, which is short beside its wait so far. */
#define NAP_NANOSECONDS 20000

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_SEQ_CST)
#define ADD(x, value) __atomic_fetch_add(&(x), value, __ATOMIC_SEQ_CST)

typedef struct {
    km_task task;
    void *context;
    int64_t count;
    _Alignas(KM_CACHE_LINE) int64_t next; /* the next task to hand out */
    int next_thread; /* the thread number for the next worker that joins */
    int helpers;     /* offers made and not yet finished or taken back */
} job;

/* A worker's state is one of these, or the address of the job on offer. */
enum { UNSTARTED, SPINNING, SLEEPING, WORKING };

typedef struct {
    _Alignas(KM_CACHE_LINE) uintptr_t state;
    PyThread_type_lock wake_lock; /* held, except to wake the worker */
} worker;

static worker workers[KM_MOST_THREADS - 1];
static int limit = 1; /* the most threads that may compute at once */
static int busy; /* the number of callers, and of workers that have an offer or a job */

/* A thread's depth counts its nested calls, and the thread is busy while that is above 0. It is not _Thread_local,
 * because glibc allocates such a variable on first use and ends the process if it cannot. */
static Py_tss_t *depths;
static intptr_t depth(void) { return (intptr_t)PyThread_tss_get(depths); }
static void set_depth(intptr_t value) { PyThread_tss_set(depths, (void *)value); }

static int compare_and_swap(uintptr_t *state, uintptr_t from, uintptr_t to) {
    return __atomic_compare_exchange_n(state, &from, to, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void cpu_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#ifdef _WIN32
double km_clock(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks), QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}
static void nap(void) { Sleep(1); }
static void yield_core(void) { SwitchToThread(); }
static int register_fork_handler(void) { return 0; }
#else
double km_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
static void nap(void) { nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL); }
static void yield_core(void) { sched_yield(); }

/* Only the forking thread lives on in the child. */
static void forget_threads(void) {
    for (int w = 0; w < KM_MOST_THREADS - 1; w++) workers[w].state = UNSTARTED;
    busy = depth() > 0;
}
static int register_fork_handler(void) { return pthread_atfork(NULL, NULL, forget_threads); }
#endif

void km_wait_for_lock(char *lock) {
    int spins = 0;
    while (__atomic_load_n(lock, __ATOMIC_RELAXED) || __atomic_test_and_set(lock, __ATOMIC_ACQUIRE)) {
        if (spins < LOCK_SPINS) spins++, cpu_pause();
        else yield_core();
    }
}

int km_pool_init(void) {
    depths = PyThread_tss_alloc();
    return depths && !PyThread_tss_create(depths) && !register_fork_handler() ? 0 : -1;
}

/* Runs the job's next task. Returns 0 if none was left. */
static int run_one(job *work, int thread) {
    int64_t index = ADD(work->next, 1);
    if (index < work->count) work->task(work->context, index, thread);
    return index < work->count;
}

/* Spins, and then sleeps, until the worker has accepted an offer. */
static job *await_offer(worker *self) {
    double since = km_clock();
    for (;;) {
        uintptr_t state = LOAD(self->state);
        if (state > WORKING) {
            if (compare_and_swap(&self->state, state, WORKING)) return (job *)state;
        } else if (km_clock() - since < SPIN_SECONDS && LOAD(busy) < LOAD(limit)) {
            cpu_pause();
        } else if (compare_and_swap(&self->state, SPINNING, SLEEPING)) {
            PyThread_acquire_lock(self->wake_lock, WAIT_LOCK);
            since = km_clock();
        }
    }
}

static void worker_main(void *self) {
    km_standard_floats(); /* a new thread inherits the floating-point mode of its creator */
    set_depth(1);
    for (;;) {
        job *work = await_offer(self);
        int thread = ADD(work->next_thread, 1);
        /* The worker leaves the job early if a new caller needs the core. */
        while (LOAD(busy) <= LOAD(limit) && run_one(work, thread)) {}
        STORE(((worker *)self)->state, SPINNING);
        ADD(busy, -1);
        ADD(work->helpers, -1); /* the job may be gone after this */
    }
}

static int start_worker(worker *self, job *work) {
    if ((self->wake_lock = PyThread_allocate_lock())) {
        PyThread_acquire_lock(self->wake_lock, NOWAIT_LOCK);
        STORE(self->state, (uintptr_t)work);
        if (PyThread_start_new_thread(worker_main, self) != (unsigned long)-1) return 1;
        PyThread_release_lock(self->wake_lock);
        PyThread_free_lock(self->wake_lock);
    }
    STORE(self->state, UNSTARTED);
    return 0;
}

/* Offers a job to a worker, waking or starting it if need be. Returns 0 if it is taken or cannot be started. */
static int offer(worker *self, job *work) {
    if (compare_and_swap(&self->state, SPINNING, (uintptr_t)work)) return 1;
    if (compare_and_swap(&self->state, SLEEPING, (uintptr_t)work)) return PyThread_release_lock(self->wake_lock), 1;
    return compare_and_swap(&self->state, UNSTARTED, WORKING) && start_worker(self, work);
}

/* Offers a job to up to `wanted` workers. Returns how many were tried, counting from the first. */
static int offer_to_workers(job *work, int wanted) {
    const int max_threads = LOAD(limit);
    int w = 0;
    for (; wanted > 0 && w < max_threads - 1 && LOAD(busy) < max_threads; w++) {
        ADD(work->helpers, 1);
        if (ADD(busy, 1) < max_threads && offer(workers + w, work)) wanted--;
        else ADD(busy, -1), ADD(work->helpers, -1);
    }
    return w;
}

void km_pool_run(km_task task, void *context, int64_t count, int threads, km_poll poll, void *poll_context) {
    job work = {.task = task, .context = context, .count = count, .next_thread = 1};
    int status = 0, n_asked = offer_to_workers(&work, (count < threads ? (int)count : threads) - 1);
    while (status == 0 && run_one(&work, 0)) status = poll(poll_context);
    STORE(work.next, count);
    for (int w = 0; w < n_asked; w++)
        if (compare_and_swap(&workers[w].state, (uintptr_t)&work, SPINNING)) ADD(busy, -1), ADD(work.helpers, -1);
    for (double since = LOAD(work.helpers) ? km_clock() : 0; LOAD(work.helpers);) {
        if (km_clock() - since < SPIN_SECONDS) {
            cpu_pause();
        } else {
            nap();
            if (status == 0) status = poll(poll_context);
        }
    }
}

void km_pool_occupy(int change) {
    const intptr_t now = depth() + change;
    set_depth(now);
    if (now == (change > 0)) ADD(busy, change);
}

int km_pool_idle(void) { return LOAD(limit) - LOAD(busy); }

int ckmeans_get_num_threads(void) { return LOAD(limit); }

void ckmeans_set_num_threads(int threads) {
    STORE(limit, threads < 1 ? 1 : threads > KM_MOST_THREADS ? KM_MOST_THREADS : threads);
}
