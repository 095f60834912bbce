// Graphile Worker as a ProcessContender. It times a drain as Ledger does.
const { createInterface } = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { Logger, makeWorkerUtils, run } = require("graphile-worker");

const [mode, threads, pool, consumed] = process.argv.slice(2);
const ENQUEUE_BATCH = 10000;
const TUNING = { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };

// No line for each job, as for the other contenders.
process.env.NO_LOG_SUCCESS = "1";
const logger = new Logger(() => (level, message) => {
  if (level === "error") console.error(message);
});

async function enqueue(utils, tasks) {
  const start = process.hrtime.bigint();
  for (let from = 0; from < tasks; from += ENQUEUE_BATCH) {
    const length = Math.min(ENQUEUE_BATCH, tasks - from);
    const jobs = Array.from({ length }, (_, i) => ({ identifier: "noop", payload: { n: from + i } }));
    await utils.addJobs(jobs);
  }
  return process.hrtime.bigint() - start;
}

async function measure(connectionString, tasks, capMillis) {
  const utils = await makeWorkerUtils({ connectionString, logger });
  const query = (sql) => utils.withPgClient((client) => client.query(sql));
  await utils.migrate();
  const enqueueing = await enqueue(utils, tasks);
  await query("ANALYZE");

  const seen = new Uint8Array(tasks);
  let distinct = 0, repeats = 0, start, capped = false, timer, stop;
  const over = new Promise((resolve) => (stop = resolve));
  const noop = ({ n }) => {
    if (seen[n]) {
      repeats++;
      return;
    }
    seen[n] = 1;
    if (++distinct === 1) {
      start = process.hrtime.bigint();
      timer = setTimeout(() => stop((capped = true)), capMillis);
    }
    if (distinct === tasks) stop();
  };
  const worker = { connectionString, concurrentJobs: +threads, maxPoolSize: +pool, ...(mode === "tuned" && TUNING) };
  const runner = await run({ logger, noHandleSignals: true, crontab: "", taskList: { noop }, preset: { worker } });

  await over;
  let now, completed;
  do {
    await sleep(3);
    now = process.hrtime.bigint();
    completed = tasks - (await query("SELECT count(*) FROM graphile_worker._private_jobs")).rows[0].count;
  } while (completed < tasks && !capped);
  if (completed > distinct) throw new Error(`${completed} tasks are complete, but only ${distinct} ran`);
  clearTimeout(timer);
  await runner.stop();
  await utils.release();
  // The pools close after those return, and one still open would crash when its database is dropped.
  while (process.getActiveResourcesInfo().includes("TCPSocketWrap")) await sleep(3);
  return [tasks, completed, repeats, enqueueing, now - start].join(" ");
}

// Consumes what others produce, and answers each line with how many jobs it has handled.
async function consume(connectionString) {
  let handled = 0;
  const worker = { connectionString, concurrentJobs: +threads, maxPoolSize: +pool, ...TUNING };
  await run({ logger, noHandleSignals: true, crontab: "", taskList: { noop: () => void handled++ }, preset: { worker } });
  console.log("ready");
  for await (const _ of createInterface({ input: process.stdin })) console.log(String(handled));
}

(async () => {
  if (mode === "consume") return consume(consumed.replace(/^jdbc:/, ""));
  for await (const line of createInterface({ input: process.stdin })) {
    const [url, tasks, capMillis] = line.split(" ");
    console.log("result " + (await measure(url.replace(/^jdbc:/, ""), +tasks, +capMillis)));
  }
})();
