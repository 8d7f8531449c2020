"""Runs the MPI example with two ranks on this machine, and with one."""

import os
import re
import subprocess
import unittest

# For MPICH and for Open MPI: shared memory and the loopback interface only.
LOCAL = {
    "HYDRA_LAUNCHER": "fork",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


class DataParallel(unittest.TestCase):
    def final_losses(self, ranks: int) -> list[float]:
        env = {k: v for k, v in os.environ.items() if not k.startswith("GRADBLAME_")}
        command = [env["MPIEXEC"], "-n", str(ranks), env["EXAMPLE"]]
        run = subprocess.run(command, env=env | LOCAL, capture_output=True, text=True, timeout=60)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertEqual(re.findall(r"gradblame: (\w+)", run.stderr), ["NonFiniteError"])
        self.assertIn("born in log()", run.stderr)
        self.assertEqual(set(re.findall(r"rank (\d+)", run.stderr)), {str(ranks - 1)})
        self.assertCountEqual(
            re.findall(r"rank (\d+) skipped step (\d+)", run.stdout),
            [(str(rank), "50") for rank in range(ranks)],
        )
        return [float(loss) for loss in re.findall(r"test loss (\S+)", run.stdout)]

    def test_two_ranks_skip_together_and_learn_what_one_does(self) -> None:
        [alone] = self.final_losses(1)
        first, second = self.final_losses(2)
        self.assertEqual(first, second)
        self.assertAlmostEqual(first / alone, 1, places=3)
        self.assertLess(alone, 1e-3)


if __name__ == "__main__":
    unittest.main(verbosity=2)
