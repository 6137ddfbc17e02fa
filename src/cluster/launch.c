#include "cluster/launch.h"

#include <unistd.h>

#include "base/text.h"
#include "session/json.h"

/* Slurm numbers its batch, extern and interactive steps from the top of 32 bits. */
static const uint64_t FIRST_SPECIAL_STEP = 0xfffffff0;

/* Innermost launcher first: torchrun and mpirun are often started by srun. */
static const struct launcher {
    const char *name, *rank, *ranks, *local_ranks, *id;
} LAUNCHERS[] = {
    {"torch", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {"mpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"mpi", "PMIX_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "PMIX_NAMESPACE"},
    {"mpi", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "PMI_JOBID"},
};

static const char *text_of(const char *variable) {
    const char *value = getenv(variable);
    return value != NULL ? value : "";
}

static const char *either(const char *variable, const char *fallback) {
    return *text_of(variable) != '\0' ? text_of(variable) : fallback;
}

static int number_in(const char *text) {
    uint64_t number = 0;
    return jm_parse_unsigned(text, &number) && number <= CLUSTER_MOST_RANKS ? (int)number : -1;
}

const char *cluster_node_name(char *buffer, size_t size) {
    /* Slurm's nodes can share a host name. */
    buffer[size - 1] = '\0';
    return either("SLURMD_NODENAME", gethostname(buffer, size - 1) == 0 ? buffer : "localhost");
}

static struct cluster_launch read_slurm(void) {
    const char *step = either("SLURM_STEP_ID", text_of("SLURM_STEPID"));
    const char *job_nodes = either("SLURM_JOB_NODELIST", text_of("SLURM_NODELIST"));
    uint64_t number = 0;
    const bool is_step = jm_parse_unsigned(step, &number) && number < FIRST_SPECIAL_STEP;
    struct cluster_launch launch = {
        .job = either("SLURM_JOB_ID", text_of("SLURM_JOBID")),
        .step = is_step ? step : "",
        .node_list = is_step ? either("SLURM_STEP_NODELIST", job_nodes) : job_nodes,
        .launcher = "slurm",
        .id = "",
        .rank = number_in(text_of("SLURM_PROCID")),
        .ranks = number_in(either("SLURM_STEP_NUM_TASKS", either("SLURM_NTASKS", text_of("SLURM_NPROCS")))),
        .has_local_peers = number_in(text_of("SLURM_LOCALID")) > 0,
    };
    launch.may_have_peers = launch.rank > 0 || (launch.rank == 0 && launch.ranks != 1);
    /* A batch script is told the job's number of tasks, and is none of them. */
    if (!is_step && launch.rank <= 0) {
        launch.ranks = -1;
    }
    return launch;
}

static void read_launcher(struct cluster_launch *launch, const struct launcher *launcher) {
    const int rank = number_in(text_of(launcher->rank)), ranks = number_in(text_of(launcher->ranks));
    /* srun sets PMIx's rank too, but not its size. */
    if (ranks < 0 && rank == launch->rank) {
        return;
    }
    launch->launcher = launcher->name;
    launch->ranks = ranks;
    launch->rank = rank;
    launch->may_have_peers = launch->ranks != 1;
    launch->has_local_peers = number_in(text_of(launcher->local_ranks)) > 1;
    /* "none" is torchrun's default. */
    launch->id = strcmp(text_of(launcher->id), "none") != 0 ? text_of(launcher->id) : "";
}

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const char *text) {
    do {
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3U;
    } while (*text++ != '\0');
    return hash;
}

static uint64_t key_of(const struct cluster_launch *launch) {
    char node[256], parent[24] = "";
    const char *port = text_of("MASTER_PORT");
    if (*launch->job == '\0' && *launch->id == '\0' && *port == '\0') {
        jm_format_text(parent, sizeof parent, "%d", (int)getppid());
    }
    const char *const texts[] = {
        cluster_node_name(node, sizeof node), launch->job, launch->step, launch->id, port, parent};
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < JM_COUNT_OF(texts); i++) {
        hash = mix(hash, texts[i]);
    }
    return hash;
}

struct cluster_launch cluster_launch_here(void) {
    struct cluster_launch launch = read_slurm();
    for (size_t i = 0; i < JM_COUNT_OF(LAUNCHERS); i++) {
        if (number_in(text_of(LAUNCHERS[i].rank)) >= 0) {
            read_launcher(&launch, &LAUNCHERS[i]);
            break;
        }
    }
    launch.ranks = launch.ranks > launch.rank ? launch.ranks : -1;
    launch.key = key_of(&launch);
    return launch;
}

static json_t *count_json(int count) {
    return count >= 0 ? json_integer(count) : json_null();
}

json_t *cluster_launch_json(const struct cluster_launch *launch) {
    return json_pack("{so so ss so so so so}",                   //
                     "job", jm_json_text_or_null(launch->job),   //
                     "step", jm_json_text_or_null(launch->step), //
                     "launcher", launch->launcher,               //
                     "launch", jm_json_text_or_null(launch->id), //
                     "rank", count_json(launch->rank),           //
                     "ranks", count_json(launch->ranks),         //
                     "node_list", jm_json_text_or_null(launch->node_list));
}
