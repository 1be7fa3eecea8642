package main

import "os/exec"

const lakectl = "../cmd/lakectl"

// startUp compares the whole of lakectl with the peers' bare libraries: an engine that is given no calls exits at once.
func startUp() []workload {
	return []workload{{
		name: "start-up", title: "`lakectl --version`", engines: tableEngines, targets: []target{{3, icebergGo}},
		measure: func(l *lab, e engine) (m measurement, err error) {
			command := func() (*exec.Cmd, error) { return l.command(e) }
			if e == lakekit {
				command = func() (*exec.Cmd, error) { return l.program(lakectl, "--version") }
			}
			m.seconds, err = median(5*l.runs, func() (float64, error) {
				cmd, err := command()
				if err != nil {
					return 0, err
				}
				return timed(cmd.Run)()
			})
			return m, err
		},
	}}
}
