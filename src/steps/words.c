#include "steps/words.h"

#include "base/array.h"

#define KEY_LETTERS 8

static const struct {
    uint32_t meaning;
    const char *words;
} GROUPS[] = {
    {JM_WORD_COUNTER, "step iter iteration itr globalstep gstep trainstep"},
    {JM_WORD_COUNTER | JM_WORD_VAGUE, "batch minibatch update upd up it tick timestep"},
    {JM_WORD_COUNTER | JM_WORD_VAGUE | JM_WORD_PLURAL, "steps iters batches updates"},
    {JM_WORD_INDEX, "idx index id no num number count cnt"},
    {JM_WORD_QUALIFIER, "global train training trainer optim optimizer opt cur curr current completed num n "
                        "update gradient"},
    {JM_WORD_MINOR, "micro mini local inner sub env total"},
    {JM_WORD_SETTING, "max maximum min per every each of accum accumulation grad decay skipped nan start "
                      "first last log logging interval save than gradient activation"},
    {JM_WORD_PREPOSITION, "at from after for on to until in before by since"},
    {JM_WORD_EPOCH, "epoch epochs ep epo"},
    {JM_WORD_TRAIN, "train training trn pretrain finetune finetuning tuning fitting optimizing optimising"},
    {JM_WORD_LOSS, "loss losses ppl perplexity xent nll cost objective elbo lloss mse rmse logloss learn"},
    {JM_WORD_PACE,
     "lr learning eta time elapsed took dt speed throughput tok toks tokens tps wps ips fps sps "
     "mfu tflop tflops norm gnorm timing samples remaining reward rewards return duration"},
    {JM_WORD_PACE | JM_WORD_TIME_UNIT, "ms us s sec secs second seconds"},
    {JM_WORD_EVAL, "val valid test testing dev cv tst"},
    {JM_WORD_EVAL | JM_WORD_EVAL_ALONE, "eval evaluate evaluating evaluation validate validating validation "
                                        "sanity predict predicting inference"},
    {JM_WORD_SAVE, "save saves saved saving checkpoint ckpt snapshot"},
    {JM_WORD_WARMUP, "warmup warm warming"},
    {JM_WORD_RESUME, "resume resumed resuming restore restored restoring restarting"},
    {JM_WORD_CHORE, "load loading loaded download upload uploading fetching compiling compile building built "
                    "linking copying generating installing extracting tokenizing preparing scanning caching "
                    "converting map filter resolving receiving unpacking capturing sampling starting "
                    "initializing setting creating profiler profiling stopping stopped adjusting reducing "
                    "wandb"},
    {JM_WORD_TROUBLE, "warning warn error overflow skipping failed exception traceback retry retrying"},
    {JM_WORD_CONFIG, "namespace config configuration args arguments hyperparameters hparams settings options "
                     "overriding parameter param flags"},
    {JM_WORD_OPTION, "seed workers epochs dropout decay momentum dir path optimizer scheduler gamma"},
    {JM_WORD_RANK, "rank worker gpu node process proc pid default fold shard trial replica device task"},
    {JM_WORD_FILLER, "info debug i root main stdout stderr done complete completed finished ok progress avg "
                     "average mean"},
    {JM_WORD_NAN, "nan inf nanxxx"},
    {JM_WORD_NO_LOSS, "scale scaler scaling fn func function type weight coef coeff"},
    {JM_WORD_ITEMS, "b kb mb gb ib kib mib gib examples file files ba rows docs lines tables obj"},
    {JM_WORD_ENDED, "done end ended finished complete completed results"},
    {JM_WORD_BEST, "best"},
    {JM_WORD_OF, "of"},
    {JM_WORD_FINAL, "final summary"},
};

static uint64_t key_of(const char *word, size_t length) {
    uint64_t key = 0;
    for (size_t i = 0; i < length && i < KEY_LETTERS; i++) {
        key = key << 8 | ((unsigned char)word[i] | 0x20U);
    }
    return key;
}

static size_t slot_of(const struct jm_vocabulary *vocabulary, uint64_t key) {
    size_t slot = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 40) % JM_VOCABULARY_SLOTS;
    while (vocabulary->keys[slot] != 0 && vocabulary->keys[slot] != key) {
        slot = (slot + 1) % JM_VOCABULARY_SLOTS;
    }
    return slot;
}

void jm_vocabulary_init(struct jm_vocabulary *vocabulary) {
    memset(vocabulary, 0, sizeof *vocabulary);
    for (size_t group = 0; group < JM_COUNT_OF(GROUPS); group++) {
        for (const char *word = GROUPS[group].words; *word != '\0'; word += strspn(word, " ")) {
            const size_t length = strcspn(word, " ");
            const uint64_t key = key_of(word, length);
            const size_t slot = slot_of(vocabulary, key);
            vocabulary->keys[slot] = key;
            vocabulary->meanings[slot] |= GROUPS[group].meaning;
            word += length;
        }
    }
}

uint32_t jm_word_meaning(const struct jm_vocabulary *vocabulary, const char *word, size_t length) {
    const uint32_t meaning = vocabulary->meanings[slot_of(vocabulary, key_of(word, length))];
    const bool long_plural = length > KEY_LETTERS && (word[length - 1] | 0x20) == 's';
    return long_plural && (meaning & JM_WORD_COUNTER) ? meaning | JM_WORD_VAGUE | JM_WORD_PLURAL : meaning;
}
