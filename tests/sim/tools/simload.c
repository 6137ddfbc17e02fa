/* A command to be measured: it puts loads on the machine in JM_SIM. */
#include <signal.h>
#include <string.h>

#include "nvml_api.h"
#include "tool.h"

static const char usage[] = "usage: simload [OPTION | WATTS:SECONDS]...\n"
                            "Arguments act in order. A load lasts exactly its time; 0 watts is idle.\n"
                            "  --gpu N|all    the card that later loads go to (0 at first)\n"
                            "  --cpu N        a CPU package instead\n"
                            "  --dram N       its memory instead\n"
                            "  --bound SHARE  this share of later loads' time stretches as the clock falls\n"
                            "  --print TEXT   print a line, with {} as the round's number from 1\n"
                            "  --eprint TEXT  the same on standard error\n"
                            "  --set WORDS    change the machine, as in --set gpu0.lost=1\n"
                            "  --repeat N     do all that follows N times\n"
                            "  --exit CODE    the exit status\n"
                            "example: simload --repeat 20 500:0.1 --print 'step:{}/20 train_loss:3.1'\n";

struct job {
    struct sim *sim;
    int device, exit_code;
    double bound_share;
    long round, rounds;
    char **repeat_from;
    sigset_t endings;
};

/* A signal that would end us is held until the load is off, since a dead program draws nothing. */
static void hold_signals(sigset_t *endings) {
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigemptyset(endings);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
            !sigismember(&blocked, numbers[i])) {
            sigaddset(endings, numbers[i]);
        }
    }
}

/* The factor by which a power limit or a lock lengthens the load that the card is running. */
static double slowdown(const struct job *job) {
    enum { SM_CLOCK = 1 };
    struct gpu *gpu = NULL;
    unsigned mhz = 0, most_mhz = 0;
    require((nvmlInit_v2() == 0 && nvmlDeviceGetHandleByIndex_v2((unsigned)job->device, &gpu) == 0 &&
             nvmlDeviceGetClockInfo(gpu, SM_CLOCK, &mhz) == 0 &&
             nvmlDeviceGetMaxClockInfo(gpu, SM_CLOCK, &most_mhz) == 0) ||
            refusal("--bound needs one GPU that reports its clock"));
    return 1 + job->bound_share * ((double)most_mhz / mhz - 1);
}

static void run_load(const struct job *job, const char *text) {
    const char *colon = strchr(text, ':');
    require(colon || refusal("'%s' is neither an option nor WATTS:SECONDS: see --help", text));
    char watts[32];
    snprintf(watts, sizeof watts, "%.*s", (int)(colon - text), text);
    const double load_w = number_of("watts", watts, 0, 1e6);
    int64_t duration_ns = jm_nanoseconds(number_of("seconds", colon + 1, 0, 1e6));
    sigprocmask(SIG_BLOCK, &job->endings, NULL);
    if (job->bound_share > 0 && load_w > 0) {
        require(sim_load_for(job->sim, job->device, load_w, duration_ns));
        duration_ns = (int64_t)((double)duration_ns * slowdown(job));
    }
    require(sim_load_for(job->sim, job->device, load_w, duration_ns));
    const int64_t end_ns = sim_now_ns() + duration_ns;
    int ending = 0;
    while (ending <= 0 && sim_now_ns() < end_ns) {
        const struct timespec left = timespec_of(end_ns - sim_now_ns());
        ending = sigtimedwait(&job->endings, NULL, &left);
    }
    if (ending > 0) {
        sim_load(job->sim, job->device, 0);
        raise(ending);
    }
    sigprocmask(SIG_UNBLOCK, &job->endings, NULL);
}

static void print_line(FILE *stream, const char *text, long round) {
    for (const char *mark = NULL; (mark = strstr(text, "{}")); text = mark + 2) {
        fprintf(stream, "%.*s%ld", (int)(mark - text), text, round);
    }
    fprintf(stream, "%s\n", text);
    fflush(stream);
}

static void run_option(struct job *job, char **words) {
    const char *option = words[0];
    const char *value = words[1];
    require(value || refusal("%s needs a value: see --help", option));
    if (strcmp(option, "--gpu") == 0) {
        job->device = strcmp(value, "all") == 0 ? SIM_ALL_GPUS : (int)number_of(option, value, 0, 99);
    } else if (strcmp(option, "--cpu") == 0) {
        job->device = SIM_CPU((int)number_of(option, value, 0, 99));
    } else if (strcmp(option, "--dram") == 0) {
        job->device = SIM_DRAM((int)number_of(option, value, 0, 99));
    } else if (strcmp(option, "--bound") == 0) {
        job->bound_share = number_of(option, value, 0, 1);
    } else if (strcmp(option, "--print") == 0) {
        print_line(stdout, value, job->round);
    } else if (strcmp(option, "--eprint") == 0) {
        print_line(stderr, value, job->round);
    } else if (strcmp(option, "--set") == 0) {
        require(sim_set(job->sim, value));
    } else if (strcmp(option, "--exit") == 0) {
        job->exit_code = (int)number_of(option, value, 0, 255);
    } else if (strcmp(option, "--repeat") == 0) {
        require(!job->repeat_from || refusal("--repeat may be given only once"));
        job->rounds = (long)number_of(option, value, 1, 1e9);
        job->repeat_from = words + 2;
    } else {
        require(refusal("unknown option %s: see --help", option));
    }
}

static void run_words(struct job *job, char **words) {
    for (; *words; words++) {
        if (strncmp(*words, "--", 2) == 0) {
            run_option(job, words++);
        } else {
            run_load(job, *words);
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 2 || strcmp(argv[1], "--help") == 0) {
        fputs(usage, argc < 2 ? stderr : stdout);
        return argc < 2 ? 2 : 0;
    }
    setvbuf(stderr, NULL, _IOLBF, 0);
    struct job job = {.sim = sim_attach(NULL), .round = 1};
    require(job.sim);
    hold_signals(&job.endings);
    run_words(&job, argv + 1);
    while (++job.round <= job.rounds) {
        run_words(&job, job.repeat_from);
    }
    sim_close(job.sim);
    return job.exit_code;
}
