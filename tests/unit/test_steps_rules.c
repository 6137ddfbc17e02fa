/* Which lines are steps. Each line of a case starts with the verdict it must get: the step's number, "o" for
 * validation or a checkpoint, "w" for warm-up, "r" for a resume, or "-"; then "|" and the line. */
#include "base/array.h"
#include "steps/scanner.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#define VERDICT_SIZE 32

static void note_verdict(void *verdict, const struct jm_scan_event *event) {
    if (event->marker.kind == JM_MARKER_STEP) {
        snprintf(verdict, VERDICT_SIZE, "%" PRId64, event->marker.step);
    } else if (event->marker.kind != JM_MARKER_NONE) {
        snprintf(verdict, VERDICT_SIZE, "%c", "--wor"[event->marker.kind]);
    }
}

static int count_wrong_lines(const char *log) {
    char verdict[VERDICT_SIZE];
    struct jm_scanner *scanner = jm_scanner_new(NULL, note_verdict, verdict);
    int wrong = 0;
    while (*log != '\0') {
        const int label = (int)strcspn(log, "|");
        const char *line = log + label + 1;
        const int length = (int)strcspn(line, "\n");
        snprintf(verdict, sizeof verdict, "-");
        jm_scanner_feed(scanner, 0, line, (size_t)length);
        jm_scanner_feed(scanner, 0, "\n", 1);
        if (strncmp(verdict, log, (size_t)label) != 0 || verdict[label] != '\0') {
            print_error("got %s for %.*s\n", verdict, label + 1 + length, log);
            wrong++;
        }
        log = line + length + (line[length] == '\n');
    }
    jm_scanner_free(scanner);
    return wrong;
}

static void check(const char *const *logs, size_t count) {
    int wrong = 0;
    for (size_t i = 0; i < count; i++) {
        wrong += count_wrong_lines(logs[i]);
    }
    assert_int_equal(wrong, 0);
}

static void plain_counters_need_nothing_else(void **state) {
    (void)state;
    static const char *const logs[] = {
        "5|step 5",
        "5|step:5",
        "5|iter 5",
        "5|iteration 5",
        "5|[5/90]",
        "5|Step = 5",
        "5|STEP #5",
        "5|step 5 of 90",
        "5|step 5 done",
        "5|step 5 some text",
        "5|{\"step\": 5}",
        "5|[step 5]",
        "5|step 005/90",
        "5|\033[1mstep\033[0m 5",
        "5|step 5 \xff\xfe",
        "5|step 5: 0.31",
        "5|[step=5/9]",
        "5|training step 5",
        "5|\xef\xbb\xbfstep 5",
        "5|step\302\2405",
    };
    check(logs, JM_COUNT_OF(logs));
}

static void counters_go_by_many_names_and_places(void **state) {
    (void)state;
    static const char *const logs[] = {
        "40|epoch: [2/90], global_step: 40, lr: 0.001, loss: 0.48, eta: 2 days, 1:02:03",
        "12300|INFO: [run][epoch: 8, iter:  12,300, lr:(1.0e-04,)] l_pix: 3.1e-04",
        "800|(epoch: 3, iters: 800, time: 0.21, data: 0.002) G_GAN: 0.91 D_real: 0.41",
        "90|INFO: 4epoch:train:61-90batch: iter_time=0.001, loss=1.7, lr_0=0.1",
        "50|Epoch 3, batch 50, loss[loss=0.55, over 2000.00 frames.], batch size: 32, lr: 3.0e-03",
        "700|[2024-01-02 03:04:05] Ep. 1 : Up. 700 : Sen. 9,000 : Cost 5.2 : Time 3.5s",
        "50|Epoch[0] Batch [50]\tSpeed: 683.2 samples/sec\taccuracy=0.09",
        "50|Epoch[0] Batch [0-50]\tSpeed: 683.2 samples/sec\taccuracy=0.09",
        "100|Epoch [1/5], Step [100/600], Loss: 0.31",
        "7|[Epoch 0/200] [Batch 7/938] [D loss: 0.69] [G loss: 0.68]",
        "50|[0/5][50/1583]\tLoss_D: 0.31\tLoss_G: 5.2",
        "2000|[1,  2000] loss: 2.21",
        "64|loss: 2.30  [   64/60000]",
        "200|| epoch   1 |   200/ 2983 batches | lr 20.00 | ms/batch 11.2 | loss  7.6",
        "10|===> Epoch[1](10/100): Loss: 0.12",
        "50|01/02 03:04:05 - INFO - Iter(train) [   50/80000]  lr: 9.9e-03  loss: 1.9",
        "200|Training loss (for one batch) at step 200: 1.53",
        "100|Iteration 100 (9.8 iter/s, 10.2s/100 iters), loss = 0.21",
        "3|Iteration 3, loss = 0.71",
        "300|INFO:tensorflow:loss = 0.31, step = 300 (0.41 sec)",
        "300|INFO:tensorflow:global step 300: loss = 2.1 (0.4 sec/step)",
        "50|Step 50/ 1000; acc: 4.1; ppl: 900.2; xent: 6.8; lr: 0.001; 100/120 tok/s; 9 sec",
        "9|{\"time\": 1.5, \"train/loss\": 2.5, \"trainer/global_step\": 9}",
        "9|{'loss': 1.5, 'lr': 1e-05, 'global_step/max_steps': '9/300'}",
        "9|Training || Epoch: 1 || GlobalStep: 9 || Loss 0.3",
        "4096|global_step=4096, episodic_return=[22.5]",
        "12|12: 840.5, 851.2 avg loss, 0.000100 rate, 3.1 seconds, 768 images",
        "20|20\timages/sec: 311.2 +/- 0.4 (jitter = 1.1)\t7.91",
        "30|[30]\ttrain-rmse:0.41",
        "8|2024/01/02 03:04:05 [rank 3/8] it 8, loss 0.4",
        "8|[test_run_3] /data/test/train.py:41 step 8 loss 0.4",
        "8|step 8 loss 0.4 lr_warmup=1",
        "8|warmup=0 phase=warmup step 8 loss 0.4",
        "8|step 8 loss 0.4 lr 1e-05 (warmup)",
        "8|step 8 loss 0.4, saving checkpoint",
        "8|[x] [INFO] [  8/500] loss 0.4",
        "8|Epoch 2 | iter 8 step 2 | loss train: 1.6, val: n/a | iter time: 98.2 ms",
        "8|epoch 1 step 8 loss 0.4 step 8 loss 0.5",
        "8|step:8 - val/score:0.5 - actor/pg_loss:0.1 - timing_s/step:31.2",
        "6|[batch=6/100]:",
        "6|iteration 6 error 0.02",
        "6|step=6 optimizer/lr=0.1 optimizer/norm=1.2 policy/kl=0.1 policy/entropy=0.9",
        "-|| iterations | 1 |\n-|| n_updates | 10 |\n2|| iterations | 2 |\n-|| n_updates | 20 |",
        "100|Step... (100 | Loss: 7.1)",
        "3|Loss: 2.3 | Acc: 10.1% (39/384) 3/391",
        "70|[  2]      70 || A: 3.4 | B: 2.9 || ETA: 4:31:22 || timer: 1.3",
        "300|I0102 03:04:05.678 1234 writer.py:48] [300] grad_norm=0.5, loss=2.1",
        "-|5 0.25\n-|epoch  iteration  loss  val_loss\n100|1   100   0.41  0.52\n200|1   200   0.31  0.48",
        "-|ep  #  loss  top1\n50|0   50   0.41  0.52",
        "13|on:train 13it/2.0kit rate:1.8s/it postfix:loss=9.1",
        "7|7:\tlearn: 0.61\ttest: 0.62\ttotal: 52.1ms\tremaining: 9s",
        "7|at epoch 2, step 7: loss 0.4",
        "4|TRAIN Batch 4/100 loss 12.6\n200|TRAIN Batch 4/200 loss 12.1\no|CV Batch 4/0 loss 28.5",
    };
    check(logs, JM_COUNT_OF(logs));
}

static void settings_builds_and_talk_are_not_steps(void **state) {
    (void)state;
    static const char *const logs[] = {
        "-|max_steps: 500",
        "-|  step: 10",
        "-|    'step': 10,",
        "-|lr_config = dict(policy='step', step=[8, 11])",
        "-|Namespace(lr=0.1, step=5, loss='ce', batch=16)",
        "-|{'lr': 0.1, 'seed': 1, 'workers': 4, 'step': 30}",
        "-|warmup_step : 3000",
        "-|  Total optimization steps = 1,500",
        "-|Number of iterations: 20",
        "-|time per step 120 ms",
        "-|avg step: 12.5",
        "-|Step 3/12 : RUN make install",
        "-|Step 1: Prepare the data",
        "-|[3/90] Building CXX object a.o",
        "-|[1/2] c++ -MMD -c kernel.cpp -o kernel.o",
        "-|#7 [2/5] COPY . .",
        "-|[rank0]:V0102 03:04:05.678 guards.py:1] [0/1]",
        "-|Receiving objects:  45% (9/20), 1.2 MiB | 3.4 MiB/s",
        "-|Starting from step 100",
        "-|We train from epoch: 2, iter: 100",
        "-|  iteration ............ 0",
        "-|Training ended at step 900, loss 0.3",
        "-|Best step: 800, loss: 0.29",
        "-|wandb: global_step 900",
        "-|step 40: gradient overflow, loss scale 32768.0",
        "-|    if step == 10:",
        "-|Epoch 3/10, loss 0.41, accuracy 98/100",
        "-|[Epoch 3/10] time 4.2s",
        "-|Epoch 3 finished: global_step 500, loss 0.4",
        "-|End of epoch 3, step 500, loss 0.4",
        "-|01/02 03:04:05 loss 0.3",
        "-|UserWarning: evaluation will be slow",
        "-|that is not a valid name",
        "-|step 99999999999999999999 loss 0.3",
        "-|step -1 loss 0.3",
        "-|train.py:232 step:31K loss:0.037",
    };
    check(logs, JM_COUNT_OF(logs));
}

static void validation_checkpoints_and_warmup_are_told_apart(void **state) {
    (void)state;
    static const char *const logs[] = {
        "o|step 5 val_loss 2.1",
        "o|step 5 val_loss 2",
        "o|Iter 5: Val loss 2.1, Val took 3.2s",
        "o|[valid] Ep. 1 : Up. 500 : perplexity : 18.2",
        "o|Iteration 500, Testing net (#0)",
        "o|[Eval batch=3/20] on held-out data",
        "o|eval_step 3 loss 0.4",
        "o|Validating ...",
        "o|Epoch 2, step 900: 'val_loss' did not improve",
        "o|{'type': 'val_iter', 'iter': '10/310', 'time': 0.2}",
        "o|Saving checkpoint at step 5 took 1.2 s",
        "o|step 5: new best loss 0.3, saved to out/best.pt",
        "o|Training checkpoint written",
        "r|Resuming from step 500",
        "w|warmup_step:3/20",
        "w|Warm-up iteration 3",
        "w|[warmup] step 3 loss 9.1",
        "w|step 3 (warmup)",
        "o|step 0: train loss 4.2, val loss 4.3\n0|iter 0: loss 4.2\no|step 50: train loss 3.1, val loss 3.3",
        "o|step 0: train loss 4.2, val loss 4.3\n50|step 50: train loss 3.1, val loss 3.3",
        "9|<epoch: 1, iter: 9> loss: 0.3\no|<epoch: 1, iter: 9> psnr: 31.2",
    };
    check(logs, JM_COUNT_OF(logs));
}

static void bars_count_only_when_they_train(void **state) {
    (void)state;
    static const char *const logs[] = {
        "9|Epoch 1/5:  45%|####5     | 9/20 [00:04<00:05,  2.1it/s]",
        "9|Steps:  45%|####5     | 9/20 [1:00:04<1:00:05,  2.1s/it, lr=1e-4]",
        "9|my model:  45%|####5     | 9/20 [00:04<00:05,  2.1it/s, loss=0.3]",
        "9|[rank0]:  45%|####5     | 9/20 [00:04<00:05,  2.1it/s]",
        "9|Epoch 0: : 9it [00:04,  2.1it/s, v_num=1]",
        "9|Epoch 0/9 \xe2\x94\x81\xe2\x94\x81\xe2\x95\xb8 9/20 0:00:04 \xe2\x80\xa2 0:00:05 2.1it/s",
        "9| 9/20 [=====>.......] - ETA: 5s - loss: 0.3",
        "9| 45% (9 of 20) |####     | Elapsed Time: 0:00:04",
        "-|Measuring loss: 9it [00:04,  2.1it/s]",
        "-|Map:  45%|####5     | 9/20 [00:04<00:05, 2.1 examples/s]",
        "-|Generating train split:  45%|####5     | 9/20 [00:04<00:05, 2.1it/s]",
        "-| 45%|####5     | 9/20 [00:04<00:05, 2.1kB/s]",
        "-|Epoch:  20%|##        | 2/10 [00:04<00:16,  2.1s/it]",
        "-|20/20 [============] - 1s 2ms/step",
        "o|Epoch 1/5 [Val]:  45%|####5     | 9/20 [00:04<00:05, 2.1it/s, loss=0.3]",
        "9| 9%|#| 9/100 [00:04<00:40]\no|25%|#| 1/4 [00:01<00:03]\033[A\n10|10%|#| 10/100 [00:09<00:40]",
        "500|100%|#| 500/500 [00:04<00:00]\n1| 1%| | 1/100 [00:01<01:40]",
        "-|Epoch 1/2\n90|90/90 - loss: 0.4\no|20/20 - loss: 0.5\n-|Epoch 2/2\n90|90/90 - loss: 0.3",
        "3|\r 2%| | 2/100 [00:02<01:38]\r 3%| | 3/100 [00:03<01:37]\r    \r{'loss': 0.3}",
    };
    check(logs, JM_COUNT_OF(logs));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_counters_need_nothing_else),
        cmocka_unit_test(counters_go_by_many_names_and_places),
        cmocka_unit_test(settings_builds_and_talk_are_not_steps),
        cmocka_unit_test(validation_checkpoints_and_warmup_are_told_apart),
        cmocka_unit_test(bars_count_only_when_they_train),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
