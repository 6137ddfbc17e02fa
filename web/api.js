// The server's JSON, and the addresses of the pages. docs/server.md lists the routes.

/** @typedef {import("./format.js").Figure} Figure */
/** @typedef {{median: number, q1: Figure, q3: Figure, spread: Figure}} Spread */

/**
 * @typedef {object} Health
 * @property {Figure} clock_mhz
 * @property {Figure} clock_pct
 * @property {Figure} busy_pct
 * @property {Figure} throttled_pct
 * @property {string[]} [throttle_reasons]
 * @property {Figure} temp_start_c
 * @property {Figure} temp_max_c
 * @property {Figure} power_limit_w
 */

/**
 * What a run and a phase's summary say of their own soundness.
 * @typedef {object} Quality
 * @property {string} [source]
 * @property {Figure} [coverage]
 * @property {boolean} [partial]
 * @property {Figure} [exit_code]
 * @property {{rank: number, ranks: number}} [cluster]
 * @property {string[]} [warnings]
 * @property {string[]} [warning_codes]
 */

/**
 * @typedef {object} Phase
 * @property {number} count
 * @property {Figure} total_energy_j
 * @property {Figure} total_energy_err_j
 * @property {Figure} total_duration_s
 * @property {Figure} energy_per_unit_j
 * @property {Spread | null} energy_j
 * @property {Spread | null} duration_s
 */

/**
 * @typedef {object} Step
 * @property {number} step
 * @property {number} steps
 * @property {Figure} energy_per_step_j
 * @property {Figure} energy_err_j
 * @property {Figure} avg_w
 */

/**
 * @typedef {object} Meter
 * @property {string} name
 * @property {Figure} energy_j
 * @property {Figure} [energy_err_j]
 * @property {Figure} [peak_w]
 * @property {string} [id]
 * @property {string} [method]
 * @property {boolean} [partial]
 */

/**
 * @typedef {object} RunFields
 * @property {string} id
 * @property {string} project
 * @property {string} name
 * @property {string} [host]
 * @property {number} started_at
 * @property {number} duration_s
 * @property {Figure} energy_j
 * @property {Figure} energy_err_j
 * @property {Figure} energy_per_unit_j
 * @property {Figure} units
 * @property {Figure} avg_w
 * @property {Figure} peak_w
 * @property {Figure} co2_g
 * @property {Figure} cost
 * @property {Figure} pue
 * @property {string} [co2_basis]
 * @property {string} [attribution]
 * @property {Health | null} [gpu]
 * @property {Record<string, Figure>} [devices]
 * @property {Meter[]} [meters]
 * @property {{cpu_model?: string}} [hardware]
 * @property {Record<string, Phase & Quality>} [summary]
 * @property {{count: number, energy_per_step_j: Figure, other_j: Figure, rows: Step[]}} [steps]
 */

/** @typedef {RunFields & Quality} Run */

/**
 * Sums over the runs of a project, or of one day.
 * @typedef {object} Totals
 * @property {number} runs
 * @property {number} estimated_runs
 * @property {number} low_coverage_runs
 * @property {Figure} energy_j
 * @property {Figure} duration_s
 * @property {Figure} co2_g
 * @property {Figure} cost
 * @property {number} partial_runs
 * @property {number} shared_runs
 * @property {number} co2_runs
 * @property {number} cost_runs
 * @property {number} last_at
 */

/** @typedef {Totals & {name: string, days: (Totals & {date: string})[]}} Project */

/**
 * @typedef {object} Versus
 * @property {Figure} energy_change_pct
 * @property {number[] | null} energy_change_ci_pct
 * @property {Figure} time_change_pct
 * @property {string} energy_p_text
 * @property {string} time_p_text
 * @property {"less" | "more" | "unconvincing" | "none"} verdict
 * @property {string} headline
 */

/**
 * @typedef {object} Side
 * @property {string} name
 * @property {boolean} estimated
 * @property {Run[]} runs
 * @property {Spread | null} energy_j
 * @property {Spread | null} duration_s
 * @property {Spread | null} edp_js
 * @property {Spread | null} energy_per_unit_j
 * @property {Spread | null} duration_per_unit_s
 * @property {Spread | null} edp_per_unit_js
 * @property {Health | null} gpu
 * @property {Versus | null} vs_baseline
 */

/** @typedef {{setting: string, limit_pct: Figure, locked_mhz: Figure, per_unit: boolean, commands: Side[]}} Block */

/**
 * @typedef {object} Comparison
 * @property {Block[]} blocks
 * @property {{sentence: string}[]} least_energy
 * @property {string[]} warnings
 * @property {string} devices those of the first run
 * @property {string} markdown
 */

/**
 * Names go in the query, since one such as ".." cannot live in a path.
 * @param {string} path
 * @param {Record<string, string | undefined>} values those left undefined are left out
 */
export function address(path, values = {}) {
  const given = Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** @param {Run} run */
export const runAddress = (run) => `/runs/${encodeURIComponent(run.id)}`;

/**
 * @param {string} route
 * @param {Record<string, string | undefined>} values
 */
export const apiAddress = (route, values = {}) => address(`/api/v1/${route}`, values);

/**
 * @param {string} route
 * @param {Record<string, string | undefined>} values
 */
export async function get(route, values = {}) {
  const reply = await fetch(apiAddress(route, values)).catch(() => {
    throw new Error("The server does not answer. Is joulemark serve still running?");
  });
  if (reply.status === 401) throw new Error("You are no longer signed in. Reload the page to sign in.");
  if (reply.ok) return reply.json();
  const refusal = await reply.json().catch(() => ({}));
  throw new Error(refusal.error ?? `The server answered with status ${reply.status}.`);
}
