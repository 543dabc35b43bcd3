"""Makes a RELION project with RELION's own pipeliner."""

from made_particles import star_text

from files import read_star

JOB_TYPES = {"Import": 0, "Extract": 5, "Class2D": 8, "Class3D": 9, "MaskCreate": 12, "PostProcess": 15}
EMPTY_PIPELINE = "data_pipeline_general\n_rlnPipeLineJobCounter 1\n"


class RelionProject:
    def __init__(self, relion, folder):
        self.relion, self.folder = relion, folder
        folder.mkdir(exist_ok=True)
        (folder / "default_pipeline.star").write_text(EMPTY_PIPELINE)

    def schedule(self, kind, alias=None, **options):
        """Returns the job's folder, as in "Class2D/job004/"."""
        values = {"rlnJobOptionVariable": options, "rlnJobOptionValue": [f'"{v}"' for v in options.values()]}
        head = f"data_job\n_rlnJobType {JOB_TYPES[kind]}\n_rlnJobIsContinue 0\n"
        (self.folder / "next_job.star").write_text(head + star_text({"joboptions_values": values}) + "\n")
        naming = ["--setJobAlias", alias] if alias else []
        self.relion("relion_pipeliner", "--addJobFromStar", "next_job.star", *naming, cwd=self.folder)
        processes = read_star(self.folder / "default_pipeline.star")["pipeline_processes"]
        return processes["rlnPipeLineProcessName"][-1]

    def run(self, kind, alias=None, **options):
        job = self.schedule(kind, alias, **options)
        self.relion("relion_pipeliner", "--RunJobs", job, "--sec_wait_after", 0, cwd=self.folder)
        errors = (self.folder / job / "run.err").read_text()
        assert (self.folder / job / "RELION_JOB_EXIT_SUCCESS").exists(), errors
        return job

    def bring(self, file, node_type, alias=None):
        return self.run("Import", alias, do_raw="No", do_other="Yes", fn_in_other=file, node_type=node_type)
