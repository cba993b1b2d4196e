// Every test here holds for the program and for a server.
import "./exec.cases.mjs";
import "./gate.cases.mjs";
import "./run.cases.mjs";
