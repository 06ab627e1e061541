// The bundle has a file of this name beside its chunks, so one relative path finds the supervisor in both.
import "./main.ts";
