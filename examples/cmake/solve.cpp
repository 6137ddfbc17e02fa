// Measures one solve from C++, with the library's handles held by smart pointers.
#include <joulemark.h>

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

template <typename T> using Owned = std::unique_ptr<T, void (*)(T *)>;

void check(jm_status status) {
    if (status != JM_OK) {
        throw std::runtime_error(jm_last_error());
    }
}

Owned<jm_session> open_session() {
    const Owned<jm_options> options(jm_options_new(), jm_options_free);
    check(jm_options_set(options.get(), "estimate", "fallback"));
    jm_session *session = nullptr;
    check(jm_session_open(options.get(), &session));
    return {session, jm_session_free};
}

Owned<jm_result> final_result(jm_session *session, jm_phase phase) {
    check(jm_session_settle(session));
    jm_result *result = nullptr;
    check(jm_phase_result(session, phase, &result));
    return {result, jm_result_free};
}

// The temperature halfway along a rod with one hot end.
double relax(int sweeps) {
    std::vector<double> rod(201, 0.0);
    rod.front() = 100;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (size_t i = 1; i + 1 < rod.size(); i++) {
            rod[i] = (rod[i - 1] + rod[i + 1]) / 2;
        }
    }
    return rod[rod.size() / 2];
}

} // namespace

int main() try {
    const int sweeps = 200000;
    const Owned<jm_session> session = open_session();
    jm_phase phase = 0;
    check(jm_phase_begin(session.get(), "solve", &phase));
    const double middle = relax(sweeps);
    check(jm_phase_end(session.get(), phase, sweeps));

    const Owned<jm_result> result = final_result(session.get(), phase);
    std::printf("solve gave %.1f for %.3g +- %.2g J in %.3g s, %s\n", middle,
                jm_result_figure(result.get(), JM_ENERGY_J), jm_result_figure(result.get(), JM_ENERGY_ERR_J),
                jm_result_figure(result.get(), JM_DURATION_S), jm_result_source(result.get()));
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "solve: %s\n", error.what());
    return 1;
}
