/* Preloaded into the gateway, so that its clock and its disk can fail while the real ones do not.
 * FAULTS_MACHINE names the folder that machine.py keeps, and FAULTS_SITE the site. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

static volatile struct { int64_t skipped_ms, error_ms, full, refused; } *dials; /* as in machine.py */
static const char *machine, *site;
static int (*true_clock)(clockid_t, struct timespec *);

static int open_in_machine(const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", machine, name);
    return syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
}

__attribute__((constructor)) static void attach(void) {
    if (dials) return;
    machine = getenv("FAULTS_MACHINE");
    site = getenv("FAULTS_SITE");
    true_clock = dlsym(RTLD_NEXT, "clock_gettime");
    int file = open_in_machine("dials", O_RDWR);
    dials = mmap(NULL, sizeof *dials, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

/* Skipped time passes as in a suspend: timers and timeouts, on the monotonic clock, do not see it. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    attach();
    int result = true_clock(clock, time);
    if (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) {
        int64_t by_ms = dials->skipped_ms + (clock == CLOCK_REALTIME ? dials->error_ms : 0);
        int64_t ns = time->tv_sec * 1000000000LL + time->tv_nsec + by_ms * 1000000;
        *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    }
    return result;
}

int adjtimex(struct timex *request) { return dials->error_ms ? TIME_ERROR : TIME_OK; }

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    if (!strcmp(path, "/proc/sys/kernel/random/boot_id")) return open_in_machine("boot_id", flags);
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

/* What follows the site's folder in the file's path, or NULL for a file elsewhere. */
static const char *in_site(int file, char path[PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t size = readlink(link, path, PATH_MAX - 1);
    path[size < 0 ? 0 : size] = 0;
    return strncmp(path, site, strlen(site)) ? NULL : path + strlen(site);
}

static int no_room(int file) {
    char path[PATH_MAX];
    if (!dials->full || !in_site(file, path)) return 0;
    dials->refused++;
    errno = ENOSPC;
    return 1;
}

ssize_t write(int file, const void *data, size_t size) {
    return no_room(file) ? -1 : syscall(SYS_write, file, data, size);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t at) {
    return no_room(file) ? -1 : syscall(SYS_pwrite64, file, data, size, at);
}

ssize_t pwrite(int file, const void *data, size_t size, off_t at) { return pwrite64(file, data, size, at); }

/* A sync of one of the store's files leaves a copy, which is all that a power cut must spare.
 * It reads through the caller's descriptor, since closing another would drop SQLite's locks. */
int fsync(int file) {
    static pthread_mutex_t copying = PTHREAD_MUTEX_INITIALIZER;
    char path[PATH_MAX], draft[PATH_MAX], kept[PATH_MAX];
    const char *name = in_site(file, path);
    if (!name || strncmp(name, "/store.sqlite", 13)) return syscall(SYS_fsync, file);
    snprintf(draft, sizeof draft, "%s/draft", machine);
    snprintf(kept, sizeof kept, "%s%s", machine, name);
    pthread_mutex_lock(&copying);
    int copy = open_in_machine("draft", O_WRONLY | O_CREAT | O_TRUNC);
    off_t at = 0;
    ssize_t copied;
    while ((copied = sendfile(copy, file, &at, 1 << 30)) > 0) {}
    close(copy);
    int result = copied ? -1 : rename(draft, kept);
    pthread_mutex_unlock(&copying);
    return result;
}

int fdatasync(int file) { return fsync(file); }
