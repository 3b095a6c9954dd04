// #/games lists the games, #/games/GAME shows one, and #/games/GAME/JOB shows it with a result.

import { showGame } from "./game.js";
import { showList } from "./list.js";

export const show = (root, [game, job], signal) => (game ? showGame(root, game, job, signal) : showList(root, signal));
