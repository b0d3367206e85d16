"""The subcommands that Bazel's actions run for a source_wheel."""

from pathlib import Path


def run(command: str, request_file: Path) -> None:
    if command == "compile":
        from gpuwheel.actions.pep517.recorded import CompileRequest, compile_recorded

        compile_recorded(CompileRequest.read(request_file))
    elif command == "assemble":
        from gpuwheel.actions.pep517.assemble import Assembly, assemble

        assemble(Assembly.read(request_file))
    else:
        from gpuwheel.actions.pep517.build import build
        from gpuwheel.actions.pep517.environment import BuildEnvironment
        from gpuwheel.actions.pep517.request import BuildRequest
        from gpuwheel.actions.pep517.system import scratch_beside

        request = BuildRequest.read(request_file)
        with scratch_beside(request.wheel) as folder:
            build(BuildEnvironment.set_up(folder, request), request)
