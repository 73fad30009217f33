"""Jobs of many ranks."""

import socket
from pathlib import Path

import pytest
from support import CUWARD, FOUND_SOMETHING, OVERRUN, guarded, records_in, run

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 8]
GUARD = [CUWARD, "run", "--report", "rank%r.jsonl", "--"]


def ranks_with_bug_in(rank):
    script = f'[ "$OMPI_COMM_WORLD_RANK" = {rank} ] || set -- "$@" clean; exec "$@"'
    return ["sh", "-c", script, "sh", *OVERRUN]


@pytest.mark.parametrize("launcher", [[*GUARD, *MPIRUN], [*MPIRUN, *GUARD]], ids=["out", "in"])
def test_one_rank_in_eight_overruns(launcher):
    run(*launcher, *ranks_with_bug_in(8))
    files = sorted(Path().glob("*.jsonl"))
    assert [file.name for file in files] == [f"rank{rank}.jsonl" for rank in range(8)]
    assert "0 findings in 8 processes" in run(CUWARD, "report", *files).stdout

    for file in files:
        file.unlink()
    result = run(*launcher, *ranks_with_bug_in(5), status=FOUND_SOMETHING)
    assert result.stderr.count("cuward: overflow") == 1
    merged = run(CUWARD, "report", *Path().glob("*.jsonl"), status=1).stdout
    assert merged.count("cuward: overflow") == 1
    assert f"(rank 5 on {socket.gethostname()})" in merged
    assert records_in("rank5.jsonl")[0]["job"]


@pytest.mark.parametrize(
    ("rank", "job"),
    [
        ("OMPI_COMM_WORLD_RANK", "OMPI_MCA_ess_base_jobid"),
        ("PMIX_RANK", "PMIX_NAMESPACE"),
        ("PMI_RANK", "PMI_JOBID"),
        ("SLURM_PROCID", "SLURM_JOB_ID"),
        ("RANK", "TORCHELASTIC_RUN_ID"),
    ],
)
def test_rank_and_job_of_each_launcher(rank, job):
    variables = {rank: 3, job: "a/77", "CUWARD_LOG": "%j.%r.%h.log"}
    (finding,) = guarded(*OVERRUN, status=FOUND_SOMETHING, **variables).findings
    assert (finding["rank"], finding["job"]) == (3, "a/77")
    assert "(rank 3 on" in Path(f"a_77.3.{socket.gethostname()}.log").read_text()
