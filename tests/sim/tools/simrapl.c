/* Keeps the energy_uj files of a powercap tree moving, until standard input closes. */
#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "tool.h"

enum { MAX_ZONES = 64, MAX_SOURCES = 16, WORDS_PER_ZONE = 4, DEVICES = SIM_DRAM(MAX_SOURCES) };

static const char usage[] = "usage: simrapl [FILE RANGE_UJ SHARE DEVICE[,DEVICE]...]...";

/* A zone shows a share of the sum of some devices' counters. */
struct zone {
    int fd, length;
    double range_uj, share;
    int sources[MAX_SOURCES], source_count;
};

static struct zone parse_zone(char **words) {
    struct zone zone = {.fd = open(words[0], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
                        .range_uj = number_of("RANGE_UJ", words[1], 1, 1e18),
                        .share = number_of("SHARE", words[2], 0, 1e6)};
    require(zone.fd >= 0 || refusal("cannot write %s: %s", words[0], strerror(errno)));
    for (const char *device = NULL; (device = strsep(&words[3], ","));) {
        require(zone.source_count < MAX_SOURCES || refusal("a zone has at most %d devices", MAX_SOURCES));
        zone.sources[zone.source_count++] = (int)number_of("DEVICE", device, 0, DEVICES - 1);
    }
    return zone;
}

/* Written in place, since readers keep the file open. Line ends cover a longer, older value until the file
 * has been cut. */
static void write_zone(struct zone *zone, double joules) {
    const double unit_uj = zone->range_uj / UINT32_MAX;
    const double ticks = fmod(floor(joules * zone->share * 1e6 / unit_uj), 0x1p32);
    char text[32];
    const int length = snprintf(text, sizeof text, "%.0f\n", floor(ticks * unit_uj));
    memset(text + length, '\n', sizeof text - (size_t)length);
    const int covered = length > zone->length ? length : zone->length;
    const bool written = pwrite(zone->fd, text, (size_t)covered, 0) == covered &&
                         (covered == length || ftruncate(zone->fd, length) == 0);
    require(written || refusal("cannot write a zone: %s", strerror(errno)));
    zone->length = length;
}

/* Each counter is read once, so that zones which mirror it show the same. */
static void write_zones(struct sim *sim, struct zone *zones, int count) {
    double counters_j[DEVICES];
    bool known[DEVICES] = {0};
    for (struct zone *zone = zones; zone < zones + count; zone++) {
        double joules = 0;
        for (int i = 0; i < zone->source_count; i++) {
            const int device = zone->sources[i];
            if (!known[device]) {
                counters_j[device] = sim_counter_joules(sim, device);
                known[device] = true;
            }
            joules += counters_j[device];
        }
        require(!isnan(joules));
        write_zone(zone, joules);
    }
}

int main(int argc, char **argv) {
    const int count = (argc - 1) / WORDS_PER_ZONE;
    require((count > 0 && count <= MAX_ZONES && (argc - 1) % WORDS_PER_ZONE == 0) || refusal("%s", usage));
    struct sim *sim = sim_attach(NULL);
    require(sim);
    struct zone zones[MAX_ZONES];
    for (int i = 0; i < count; i++) {
        zones[i] = parse_zone(&argv[1 + i * WORDS_PER_ZONE]);
    }
    write_zones(sim, zones, count);
    say_ready();
    while (wait_while_wanted(JM_MS)) {
        write_zones(sim, zones, count);
    }
    sim_close(sim);
    return 0;
}
