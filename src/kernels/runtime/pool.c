/* A caller offers its job to idle workers and starts on it at once. At the end it takes back the offers that nobody
 * has picked up, so it never waits for a thread to wake. Workers spin briefly between jobs, then sleep on a lock. */
#include <Python.h>
#include <pythread.h>

#include "runtime/float_mode.h"
#include "runtime/pool.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif

#define SPIN_SECONDS 200e-6 /* longer than the gaps between the phases of a fit, and than a wake-up */
#define LOCK_SPINS 200      /* a few microseconds: a lock that is held longer has a holder who is waiting for a core */

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value) __atomic_store_n(&(x), value, __ATOMIC_SEQ_CST)
#define ADD(x, value) __atomic_fetch_add(&(x), value, __ATOMIC_SEQ_CST)

typedef struct {
    km_task task;
    void *context;
    int64_t count;
    _Alignas(64) int64_t next;
    int joined;  /* hands out thread numbers */
    int helpers; /* offers made and not yet finished or taken back */
} job;

/* A worker's state is one of these, or the address of the job on offer. */
enum { UNBORN, SPINNING, SLEEPING, WORKING };

typedef struct {
    _Alignas(64) uintptr_t state;
    PyThread_type_lock alarm; /* held, except to wake the worker */
} worker;

static worker workers[KM_MOST_THREADS - 1];
static int limit = 1;
static int busy; /* callers, and workers that have an offer or a job */

/* A thread's depth is above 0 while it counts as busy; its calls may nest. Not _Thread_local: glibc allocates that on
 * first use, and ends the process if it cannot. */
static Py_tss_t *depths;
static intptr_t depth(void) { return (intptr_t)PyThread_tss_get(depths); }
static void set_depth(intptr_t value) { PyThread_tss_set(depths, (void *)value); }

static int swap(uintptr_t *state, uintptr_t from, uintptr_t to) {
    return __atomic_compare_exchange_n(state, &from, to, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static void relax(void) {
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
static void give_way(void) { SwitchToThread(); }
static int watch_forks(void) { return 0; }
#else
double km_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
static void nap(void) { nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL); }
static void give_way(void) { sched_yield(); }

/* Only the forking thread lives on in the child. */
static void forget_threads(void) {
    for (int w = 0; w < KM_MOST_THREADS - 1; w++) workers[w].state = UNBORN;
    busy = depth() > 0;
}
static int watch_forks(void) { return pthread_atfork(NULL, NULL, forget_threads); }
#endif

void km_wait_for_lock(char *lock) {
    int spins = 0;
    while (__atomic_load_n(lock, __ATOMIC_RELAXED) || __atomic_test_and_set(lock, __ATOMIC_ACQUIRE)) {
        if (spins < LOCK_SPINS) spins++, relax();
        else give_way();
    }
}

int km_pool_init(void) {
    depths = PyThread_tss_alloc();
    return depths && !PyThread_tss_create(depths) && !watch_forks() ? 0 : -1;
}

static int run_one(job *work, int thread) {
    int64_t index = ADD(work->next, 1);
    if (index < work->count) work->task(work->context, index, thread);
    return index < work->count;
}

static job *await_offer(worker *self) {
    double since = km_clock();
    for (;;) {
        uintptr_t state = LOAD(self->state);
        if (state > WORKING) {
            if (swap(&self->state, state, WORKING)) return (job *)state;
        } else if (km_clock() - since < SPIN_SECONDS && LOAD(busy) < LOAD(limit)) {
            relax();
        } else if (swap(&self->state, SPINNING, SLEEPING)) {
            PyThread_acquire_lock(self->alarm, WAIT_LOCK);
            since = km_clock();
        }
    }
}

static void serve(void *self) {
    km_standard_floats(); /* a new thread inherits its maker's mode */
    set_depth(1);
    for (;;) {
        job *work = await_offer(self);
        int thread = ADD(work->joined, 1);
        /* Leaves early when a new caller needs the core. */
        while (LOAD(busy) <= LOAD(limit) && run_one(work, thread)) {}
        STORE(((worker *)self)->state, SPINNING);
        ADD(busy, -1);
        ADD(work->helpers, -1); /* the job may be gone after this */
    }
}

static int start(worker *self, job *work) {
    if ((self->alarm = PyThread_allocate_lock())) {
        PyThread_acquire_lock(self->alarm, NOWAIT_LOCK);
        STORE(self->state, (uintptr_t)work);
        if (PyThread_start_new_thread(serve, self) != (unsigned long)-1) return 1;
        PyThread_release_lock(self->alarm);
        PyThread_free_lock(self->alarm);
    }
    STORE(self->state, UNBORN);
    return 0;
}

static int offer(worker *self, job *work) {
    if (swap(&self->state, SPINNING, (uintptr_t)work)) return 1;
    if (swap(&self->state, SLEEPING, (uintptr_t)work)) return PyThread_release_lock(self->alarm), 1;
    return swap(&self->state, UNBORN, WORKING) && start(self, work);
}

/* Returns how many workers were asked. */
static int hire(job *work, int wanted) {
    const int most = LOAD(limit);
    int w = 0;
    for (; wanted > 0 && w < most - 1 && LOAD(busy) < most; w++) {
        ADD(work->helpers, 1);
        if (ADD(busy, 1) < most && offer(workers + w, work)) wanted--;
        else ADD(busy, -1), ADD(work->helpers, -1);
    }
    return w;
}

void km_pool_run(km_task task, void *context, int64_t count, int threads, km_poll poll, void *poll_context) {
    job work = {.task = task, .context = context, .count = count, .joined = 1};
    int status = 0, asked = hire(&work, (count < threads ? (int)count : threads) - 1);
    while (status == 0 && run_one(&work, 0)) status = poll(poll_context);
    STORE(work.next, count);
    for (int w = 0; w < asked; w++)
        if (swap(&workers[w].state, (uintptr_t)&work, SPINNING)) ADD(busy, -1), ADD(work.helpers, -1);
    for (double since = LOAD(work.helpers) ? km_clock() : 0; LOAD(work.helpers);) {
        if (km_clock() - since < SPIN_SECONDS) {
            relax();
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
